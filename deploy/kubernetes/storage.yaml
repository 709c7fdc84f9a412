# Claims of their own, so they outlive every pod. They need a storage class that several nodes can share.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: caregauge-store}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 5Gi}}
---
# The hashes of API keys. A Secret would take a minute or more to carry a revocation to the pods.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: caregauge-keys}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: caregauge-audit}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 50Gi}}
