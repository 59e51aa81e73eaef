apiVersion: v1
kind: Service
metadata:
  name: belfry
spec:
  selector: {app: belfry-api}
  ports:
    - {name: http, port: 9000}
---
# Each serves the API. One schedules, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: belfry-api
spec:
  replicas: 2
  selector:
    matchLabels: {app: belfry-api}
  template:
    metadata:
      labels: {app: belfry-api}
    spec:
      automountServiceAccountToken: false
      # Service links would add variables that start with BELFRY_ and NATS_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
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
            matchLabels: {app: belfry-api}
      containers:
        - name: belfry
          image: belfry
          args: [serve, "--roles=api,scheduler"]
          env:
            - name: BELFRY_ADMIN_TOKEN
              valueFrom: {secretKeyRef: {name: belfry, key: BELFRY_ADMIN_TOKEN}}
            - name: BELFRY_SECRET_KEY
              valueFrom: {secretKeyRef: {name: belfry, key: BELFRY_SECRET_KEY}}
            - name: NATS_BELFRY_PASSWORD
              valueFrom: {secretKeyRef: {name: belfry, key: NATS_BELFRY_PASSWORD}}
            - name: BELFRY_NATS_URL
              value: >-
                nats://belfry:$(NATS_BELFRY_PASSWORD)@nats-0.nats:4222,
                nats://belfry:$(NATS_BELFRY_PASSWORD)@nats-1.nats:4222,
                nats://belfry:$(NATS_BELFRY_PASSWORD)@nats-2.nats:4222
            # Raise this along with any change of the zone, a retention or registration.
            - {name: BELFRY_SETTINGS_REVISION, value: "0"}
            # A folder of its own inside the volume, whose top belongs to root.
            - {name: BELFRY_DATA_DIR, value: /var/lib/belfry/data}
          ports:
            - {name: http, containerPort: 9000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # A failover is shorter than the probe's patience, so it takes no node out of service.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/belfry}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: data, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: belfry-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: belfry-api}
