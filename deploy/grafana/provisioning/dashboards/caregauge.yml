apiVersion: 1
providers:
  - name: CareGauge
    type: file
    disableDeletion: true
    options: {path: /etc/grafana/dashboards}
