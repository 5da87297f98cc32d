apiVersion: 1
providers:
  - name: klaxon
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
