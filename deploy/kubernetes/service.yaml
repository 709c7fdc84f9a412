apiVersion: v1
kind: Service
metadata: {name: caregauge}
spec:
  selector: {app: caregauge}
  ports:
    - {name: https, port: 443, targetPort: https}
---
# Resolves to every pod, ready or not, so that Prometheus can scrape each.
apiVersion: v1
kind: Service
metadata: {name: caregauge-pods}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: caregauge}
  ports:
    - {name: https, port: 8000, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: caregauge}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: caregauge}
