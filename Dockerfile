FROM python:3.11-slim AS build
WORKDIR /src
RUN python -m venv /opt/dialpay
COPY requirements.lock .
RUN /opt/dialpay/bin/pip install --no-cache-dir --no-deps -r requirements.lock
COPY . .
RUN /opt/dialpay/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --system --uid 10001 --create-home dialpay
COPY --from=build /opt/dialpay /opt/dialpay
# USER names commands in the audit log, also under a uid that the image does not know.
ENV PATH=/opt/dialpay/bin:$PATH DIALPAY_HTTP__HOST=0.0.0.0 USER=dialpay
USER 10001
WORKDIR /home/dialpay
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz', timeout=4)"]
ENTRYPOINT ["dialpay"]
CMD ["serve"]
