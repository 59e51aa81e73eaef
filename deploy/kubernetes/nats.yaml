apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  # The servers must find each other before any of them is ready.
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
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
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: nats}
      containers:
        - name: nats
          image: nats:2.15.3-alpine
          command: [nats-server, -c, /etc/belfry/nats.conf]
          env:
            - name: NATS_ROUTE_PASSWORD
              valueFrom: {secretKeyRef: {name: belfry, key: NATS_ROUTE_PASSWORD}}
            - name: NATS_BELFRY_PASSWORD
              valueFrom: {secretKeyRef: {name: belfry, key: NATS_BELFRY_PASSWORD}}
            - name: NATS_USER_1_PASSWORD
              valueFrom: {secretKeyRef: {name: belfry, key: NATS_USER_1_PASSWORD}}
            - name: NATS_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: NATS_LISTEN, value: "0.0.0.0:4222"}
            - {name: NATS_CLUSTER_LISTEN, value: "0.0.0.0:6222"}
            - {name: NATS_MONITOR, value: "0.0.0.0:8222"}
            - {name: NATS_STORE, value: /data}
            - name: NATS_ROUTES
              value: >-
                ["nats://route:$(NATS_ROUTE_PASSWORD)@nats-0.nats:6222",
                "nats://route:$(NATS_ROUTE_PASSWORD)@nats-1.nats:6222",
                "nats://route:$(NATS_ROUTE_PASSWORD)@nats-2.nats:6222"]
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # Ready means that its streams have caught up, so a rollout waits for that.
          readinessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              # Hands its leaderships over, and waits for the server to end.
              exec:
                command: [sh, -c, "kill -USR2 1; sleep 45"]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/belfry, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: nats}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # --run-retention-size, and room for the audit, jars and snapshots.
          requests: {storage: 30Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nats}
---
# Jobs keep the network. They get no further than the login on the client port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: {app: nats}
  ingress:
    - ports: [{port: client}]
    - ports: [{port: cluster}]
      from:
        - podSelector:
            matchLabels: {app: nats}
