global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: dialpay
    authorization:
      # Holds http.metrics_token.
      credentials_file: metrics_token
    static_configs:
      # Every process, and never a load balancer. With compose.yaml, ports 8080 and 8081.
      - targets: ["127.0.0.1:9101", "127.0.0.1:9102"]
