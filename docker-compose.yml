# docs/deploying.md says how to get the first key and Grafana's password.
name: caregauge

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:size=512m,mode=1777"]
  logging:
    driver: json-file
    options: {max-size: 50m, max-file: "5"}

services:
  # Makes whatever is missing, and ends. It alone has the signing key, so commands that change the store run here.
  setup:
    <<: *hardened
    build: .
    network_mode: none
    command: [python, /opt/caregauge/first_run.py, /srv/secrets]
    volumes:
      - store:/srv/store
      - signing:/srv/home/signing
      - trusted:/srv/home/trusted
      - keys:/srv/home/keys
      - audit-key:/srv/home/audit-key
      - audit:/srv/home/audit
      - operator-secrets:/srv/secrets/operator
      - prometheus-secrets:/srv/secrets/prometheus
      - grafana-secrets:/srv/secrets/grafana

  caregauge:
    <<: *hardened
    build: .
    command: [caregauge, serve, --protected-network]
    init: true
    restart: unless-stopped
    stop_grace_period: 40s
    ports: ["127.0.0.1:${CAREGAUGE_PORT:-8000}:8000"]
    environment:
      CAREGAUGE_WORKERS: ${CAREGAUGE_WORKERS:-2}
    volumes:
      - store:/srv/store:ro
      - trusted:/srv/home/trusted:ro
      - keys:/srv/home/keys:ro
      - audit-key:/srv/home/audit-key:ro
      - audit:/srv/home/audit
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from http.client import HTTPConnection as C; c = C('127.0.0.1', 8000); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)
      interval: 10s
      timeout: 5s
      start_period: 2m
    depends_on:
      setup: {condition: service_completed_successfully}

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=400d
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus-secrets:/srv/secrets/prometheus:ro
      - prometheus:/prometheus
    depends_on:
      setup: {condition: service_completed_successfully}

  grafana:
    <<: *hardened
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /srv/secrets/grafana/password
      GF_USERS_ALLOW_SIGN_UP: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/caregauge.json
      # Nothing here may call out.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secrets:/srv/secrets/grafana:ro
      - grafana:/var/lib/grafana
    depends_on:
      setup: {condition: service_completed_successfully}
      prometheus: {condition: service_started}

volumes:
  store:
  signing:
  trusted:
  keys:
  audit-key:
  audit:
  operator-secrets:
  prometheus-secrets:
  grafana-secrets:
  prometheus:
  grafana:
