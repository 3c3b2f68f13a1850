# The controller. Set the image, and first apply controller-rbac.yaml and make the Secret. See docs/kubernetes.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: backstay-controller
  namespace: backstay
data:
  controller.yaml: |
    scheduler: kubernetes
    enforce: false
    publish: false  # the labels backstay/speed and backstay/risk, once it enforces
    kubernetes:
      node_selector: nvidia.com/gpu.present=true
      eviction: {when: at-once}
---
# SQLite needs a block device's file system. The controller refuses NFS and the like.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backstay-controller
  namespace: backstay
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: backstay-controller
  namespace: backstay
spec:
  selector: {app.kubernetes.io/name: backstay-controller}
  ports:
    - {name: https, port: 9478, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backstay-controller
  namespace: backstay
spec:
  # Only one can have the store. Agents keep their reports while it is away.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: backstay-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: backstay-controller}
    spec:
      serviceAccountName: backstay-controller
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: 60
      # Not on a node that it may reboot, if there is any other.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: nvidia.com/gpu.present, operator: DoesNotExist}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: backstay  # any image with backstay, and the site's repair commands, on its PATH
          command: [backstay, controller, --listen, ":9478", --state, /var/lib/backstay/state,
                    --config, /etc/backstay/config/controller.yaml, --trust, /etc/backstay/trust]
          ports:
            - {name: https, containerPort: 9478}
          # No liveness probe: a restart mends neither a full disk nor an outage of the API server.
          readinessProbe:
            tcpSocket: {port: https}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/backstay}
            - {name: config, mountPath: /etc/backstay/config, readOnly: true}
            - {name: trust, mountPath: /etc/backstay/trust, readOnly: true}  # whole, so that new tokens arrive
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: backstay-controller}
        - name: config
          configMap: {name: backstay-controller}
        - name: trust
          secret: {secretName: backstay-trust, defaultMode: 0440}
        - name: scratch
          emptyDir: {sizeLimit: 1Gi}
