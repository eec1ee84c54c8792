# Every worker reports the same database-wide gauges, so those are taken with max.
groups:
  - name: dialpay-gateway
    rules:
      - alert: DialpayProcessDown
        expr: up{job="dialpay"} == 0 or absent(up{job="dialpay"})
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "A gateway process cannot be scraped: {{ $labels.instance }}"
          action: Read its log, and run `dialpay doctor` on its machine.
      - alert: DialpayStoreDown
        expr: min by (dependency) (dialpay_dependency_up) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.dependency }} does not answer"
          action: Bring it back. Gateways reconnect by themselves.
      - alert: DialpayWorkersBehind
        expr: max(dialpay_outbox_lag_seconds) > 30
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Prompts, receipts and webhooks are not being sent
          action: Check that a process runs without --no-workers, or start another.
      - alert: DialpayJobFailing
        expr: sum by (exported_job) (rate(dialpay_job_failures_total[5m])) > 0.1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "The background job {{ $labels.exported_job }} keeps failing"
          action: Look for job_failed and job_delayed in the workers' logs.
      - alert: DialpayCallsFailing
        expr: >-
          sum(rate(dialpay_api_problems_total{code=~"internal_error|not_confirmed|overloaded|database_.*"}[5m]))
          / sum(rate(dialpay_api_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Over 1% of API calls fail through no fault of the caller
          action: The dashboard's refusals name the cause. For overloaded, add processes.

  - name: dialpay-ussd
    rules:
      - alert: DialpayHopsFailing
        expr: >-
          sum by (connection) (rate(dialpay_ussd_troubled_hops_total{trouble=~"busy|late|failed"}[5m]))
          / sum by (connection) (rate(dialpay_ussd_hop_seconds_count[5m])) > 0.02
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "Over 2% of hops on {{ $labels.connection }} get an error screen"
          action: Check the load on PostgreSQL, Redis and the gateways.
      - alert: DialpayHopsRefused
        expr: >-
          sum by (connection, trouble)
          (rate(dialpay_ussd_troubled_hops_total{trouble=~"forbidden|unreadable"}[10m])) > 0.05
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "Hops on {{ $labels.connection }} are {{ $labels.trouble }}"
          action: The aggregator may have changed its addresses or format, or hold an old secret.
      - alert: DialpayDialoguesDropped
        expr: >-
          1 - sum by (connection) (increase(dialpay_ussd_screens_answered_total[30m]))
          / (sum by (connection) (increase(dialpay_ussd_screens_asked_total[30m])) > 100) > 0.5
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "Over half of the screens on {{ $labels.connection }} go unanswered"
          action: On the dashboard, one screen points to its wording, and all to the network.
      - alert: DialpaySmppUnbound
        expr: max by (connection) (dialpay_ussd_smpp_bound) == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "The SMPP link {{ $labels.connection }} is down"
          action: The log has the network's reason.

  - name: dialpay-money
    rules:
      - alert: DialpaySendsHalted
        expr: max(dialpay_sends_halted) == 1
        labels: { severity: page }
        annotations:
          summary: Nothing is being sent to providers
          action: "`dialpay providers` says why. Reconcile, then run `dialpay sends resume`."
      - alert: DialpayProviderFailing
        expr: >-
          sum by (provider) (rate(dialpay_provider_calls_total{state="error"}[5m]))
          / sum by (provider) (rate(dialpay_provider_calls_total[5m])) > 0.25
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "Over a quarter of calls to {{ $labels.provider }} fail"
          action: "`dialpay doctor` tries its credentials. Set enabled = false to stop offering it."
      - alert: DialpayCasesOpen
        expr: max by (provider) (dialpay_open_cases) > 0
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "Money at {{ $labels.provider }} waits for a decision"
          action: Run `dialpay queue list`, or open the operator console's queue.
      - alert: DialpayNotReconciled
        expr: time() - max by (provider) (dialpay_last_reconciled_timestamp_seconds) > 36 * 3600
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.provider }} has not been reconciled for 36 hours"
          action: Run `dialpay reconcile`, with --file if the provider has no list.

  - name: dialpay-messages
    rules:
      - alert: DialpayMessagesFailing
        expr: >-
          sum by (lane) (rate(dialpay_deliveries_total{lane!="webhook", outcome=~"retrying|failed"}[15m]))
          / sum by (lane) (rate(dialpay_deliveries_total[15m])) > 0.5
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "Most messages through {{ $labels.lane }} are not accepted"
          action: Check the service's credentials and credit.
      - alert: DialpayNoticesStuck
        expr: sum by (topic) (increase(dialpay_outbox_postponed_total[1h])) > 0
        labels: { severity: ticket }
        annotations:
          summary: "Notices of {{ $labels.topic }} cannot be written"
          action: The workers' log has the error. The notices are kept and tried again.
