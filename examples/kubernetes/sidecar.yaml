# The gate as a sidecar: the Service points at the gate, and the gate at the site on loopback.
# Put in your two images and the ingress controller's range. Needs Kubernetes 1.30, for the preStop sleep.
apiVersion: v1
kind: ConfigMap
metadata:
  name: spidergate
data:
  spidergate.yaml: |
    upstream: http://127.0.0.1:3000
    # Put in the range of the ingress controller's pods. It must take in no node's address: a visitor
    # can arrive under one of those, and its own X-Forwarded-For would then be believed.
    trustedProxies: [10.42.255.0/28]
    stateDir: /var/lib/spidergate
    admin:
      listen: 9091
    # Without a store, each replica keeps its own pace.
    # store: redis://valkey:6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: site
spec:
  replicas: 2
  selector:
    matchLabels: { app: site }
  template:
    metadata:
      labels: { app: site }
    spec:
      terminationGracePeriodSeconds: 45
      containers:
        - name: site
          image: registry.example/site:1.0.0
          readinessProbe:
            tcpSocket: { port: 3000 }
          lifecycle:
            preStop:
              sleep: { seconds: 30 } # outlasts the gate's own sleep and its timeouts.drain
        - name: spidergate
          image: registry.example/spidergate:0.1.0
          ports:
            - { name: http, containerPort: 8080 }
            - { name: admin, containerPort: 9091 }
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
          lifecycle:
            preStop:
              sleep: { seconds: 5 } # until the ingress has stopped sending
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            # With no subPath, so that a change of the ConfigMap reloads the policy.
            - { name: policy, mountPath: /etc/spidergate, readOnly: true }
            - { name: state, mountPath: /var/lib/spidergate }
      volumes:
        - { name: policy, configMap: { name: spidergate } }
        - { name: state, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: site
spec:
  selector: { app: site }
  ports:
    - { name: http, port: 80, targetPort: http }
