apiVersion: apps/v1
kind: Deployment
metadata: {name: caregauge}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: caregauge}
  template:
    metadata:
      labels: {app: caregauge}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set CAREGAUGE_ variables of its own, after the Service's name.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: caregauge}
      containers:
        - name: caregauge
          image: caregauge
          args: [caregauge, serve, --tls-cert, /srv/tls/tls.crt, --tls-key, /srv/tls/tls.key]
          ports:
            - {name: https, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /health/live, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health/live, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health/ready, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # Keeps answering until the Service has stopped sending. SIGTERM then drains what is under way.
            preStop:
              exec: {command: [sleep, "5"]}
          volumeMounts:
            - {name: store, mountPath: /srv/store, readOnly: true}
            - {name: keys, mountPath: /srv/home/keys, readOnly: true}
            - {name: trusted, mountPath: /srv/home/trusted, readOnly: true}
            - {name: audit-key, mountPath: /srv/home/audit-key, readOnly: true}
            - {name: tls, mountPath: /srv/tls, readOnly: true}
            - {name: audit, mountPath: /srv/home/audit}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: store, persistentVolumeClaim: {claimName: caregauge-store, readOnly: true}}
        - {name: keys, persistentVolumeClaim: {claimName: caregauge-keys, readOnly: true}}
        - {name: trusted, configMap: {name: caregauge-trusted}}
        - {name: audit-key, secret: {secretName: caregauge-audit-key, defaultMode: 0440}}
        - {name: tls, secret: {secretName: caregauge-tls, defaultMode: 0440}}
        - {name: audit, persistentVolumeClaim: {claimName: caregauge-audit}}
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
