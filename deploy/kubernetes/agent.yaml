# The agent on each node of NVIDIA's GPU Operator. Set the image. See docs/metrics.md.
# Its namespace must allow privileged pods, as the Operator's own does.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: backstay-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: backstay-agent}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: backstay-agent}
    spec:
      hostPID: true  # the driver names processes by the host's numbers
      hostNetwork: true  # RoCE ports' interfaces are in the host's namespace
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 15
      tolerations:
        - operator: Exists
      # A process with NVML open keeps the driver from unloading. The Operator changes these labels to clear
      # the node for a driver upgrade or a new MIG layout. The first exists from its release 26.7.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: nvidia.com/gpu.deploy.client, operator: In, values: ["true"]}
              - matchExpressions:
                  - {key: nvidia.com/gpu.deploy.client, operator: DoesNotExist}
                  - {key: nvidia.com/gpu.deploy.dcgm-exporter, operator: In, values: ["true"]}
      containers:
        - name: agent
          image: backstay  # any image with backstay on its PATH
          command: [backstay, agent, --listen, ":9477", --driver-root, /run/nvidia/driver]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # The container toolkit is to inject nothing: that would fail until the driver is there.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          ports:
            - {name: metrics, containerPort: 9477}
          # /healthz tells of the agent and not of the node, so a failed GPU restarts nothing.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          # No nvidia.com/gpu: that would take a GPU from jobs. The limit leaves room for NVIDIA's libraries.
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            privileged: true  # nothing less opens /dev/kmsg and GPUs that the pod was not given
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            # The parent of the driver's folder, so that its mount is seen to come and to go.
            - {name: nvidia, mountPath: /run/nvidia, readOnly: true, mountPropagation: HostToContainer}
            - {name: kernel-log, mountPath: /dev/kmsg, readOnly: true}
            - {name: state, mountPath: /var/lib/backstay}
            # The markers of injected faults. `backstay chaos` writes them, and its undo, through this pod.
            - {name: chaos, mountPath: /var/lib/backstay-chaos}
            - {name: config, mountPath: /etc/backstay, readOnly: true}
            # These three name the pods that hold GPUs.
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins, readOnly: true}
      volumes:
        - name: nvidia
          hostPath: {path: /run/nvidia, type: DirectoryOrCreate}
        - name: kernel-log
          hostPath: {path: /dev/kmsg, type: CharDevice}
        - name: state
          hostPath: {path: /var/lib/backstay, type: DirectoryOrCreate}
        - name: chaos
          hostPath: {path: /var/lib/backstay-chaos, type: DirectoryOrCreate}
        - name: config
          configMap: {name: backstay, optional: true}  # with the key health.yaml
        - name: pod-logs
          hostPath: {path: /var/log/pods, type: DirectoryOrCreate}
        - name: container-logs
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
        - name: device-plugins
          hostPath: {path: /var/lib/kubelet/device-plugins, type: DirectoryOrCreate}
