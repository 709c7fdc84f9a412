global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # One target for each replica, never a load balancer: a replica reports its own workers.
  - job_name: caregauge
    authorization:
      credentials_file: /srv/secrets/prometheus/key
    static_configs:
      - targets: ["caregauge:8000"]
