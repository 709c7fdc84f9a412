apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [storage.yaml, deployment.yaml, service.yaml]
images:
  - {name: caregauge, newName: registry.example.org/caregauge, newTag: 0.1.0}
