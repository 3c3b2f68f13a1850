{{- $agent := .Values.agent }}
{{- $reports := .Values.controller.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "backstay.metadata" (list . "backstay-agent") | nindent 2 }}
data:
  health.yaml: {{ toYaml $agent.config | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "backstay.metadata" (list . "backstay-agent") | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: backstay-agent}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: backstay-agent}
      annotations:
        backstay/config: {{ toYaml $agent.config | sha256sum | quote }}  # it is read only at the start
    spec:
      hostPID: true  # the driver names processes by the host's numbers
      hostNetwork: true  # RoCE ports' interfaces are in the host's namespace
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 15
      {{- include "backstay.pullSecrets" . | nindent 6 }}
      tolerations:
        - operator: Exists
      nodeSelector: {{ toJson $agent.nodeSelector }}
      {{- if $agent.followGpuOperator }}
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
      {{- end }}
      containers:
        - name: agent
          {{- include "backstay.image" . | nindent 10 }}
          command: [backstay, agent, --listen, ":9477", --driver-root, {{ ternary "/host" "/run/nvidia/driver" $agent.hostDriver }}]
          args: {{ toJson $agent.extraArgs }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # The container toolkit is to inject nothing: that would fail until the driver is there.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
            {{- if $reports }}
            - {name: BACKSTAY_CONTROLLER, value: "https://{{ include "backstay.controllerHost" . }}:9478"}
            - {name: BACKSTAY_CA_FILE, value: /run/backstay/ca.pem}
            - {name: BACKSTAY_TOKEN_FILE, value: /run/backstay/agent.token}
            {{- end }}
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
          resources: {{ toJson $agent.resources }}
          securityContext:
            privileged: true  # nothing less opens /dev/kmsg and GPUs that the pod was not given
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            # A parent of the driver's folder, so that its mount is seen to come and to go.
            - {name: driver, mountPath: {{ ternary "/host" "/run/nvidia" $agent.hostDriver }}, readOnly: true, mountPropagation: HostToContainer}
            - {name: kernel-log, mountPath: /dev/kmsg, readOnly: true}
            - {name: state, mountPath: /var/lib/backstay}
            # The markers of injected faults. `backstay chaos` writes them, and its undo, through this pod.
            - {name: chaos, mountPath: /var/lib/backstay-chaos}
            - {name: config, mountPath: /etc/backstay, readOnly: true}
            - {name: scratch, mountPath: /tmp}  # `collect` gathers a bundle there before it redacts or packs it
            # These three name the pods that hold GPUs.
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins, readOnly: true}
            {{- if and $reports .Values.trust.agentsHostPath }}
            - {name: trust, mountPath: /run/backstay, readOnly: true}
            {{- else if $reports }}
            - {name: trust, mountPath: /run/backstay/ca.pem, subPath: ca.pem, readOnly: true}
            - {name: trust, mountPath: /run/backstay/agent.token, subPathExpr: $(NODE_NAME).token, readOnly: true}
            {{- end }}
      volumes:
        - name: driver
          hostPath: {path: {{ ternary "/" "/run/nvidia" $agent.hostDriver }}, type: DirectoryOrCreate}
        - name: kernel-log
          hostPath: {path: /dev/kmsg, type: CharDevice}
        - name: state
          hostPath: {path: /var/lib/backstay, type: DirectoryOrCreate}
        - name: chaos
          hostPath: {path: /var/lib/backstay-chaos, type: DirectoryOrCreate}
        - name: config
          configMap: {name: backstay-agent}
        - name: scratch
          emptyDir: {}  # no limit, since passing one would evict the agent
        - name: pod-logs
          hostPath: {path: /var/log/pods, type: DirectoryOrCreate}
        - name: container-logs
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
        - name: device-plugins
          hostPath: {path: {{ printf "%s/device-plugins" $agent.kubeletDir | quote }}, type: DirectoryOrCreate}
        {{- if and $reports .Values.trust.agentsHostPath }}
        - name: trust
          hostPath: {path: {{ quote .Values.trust.agentsHostPath }}, type: Directory}
        {{- else if $reports }}
        - name: trust
          secret: {secretName: {{ quote .Values.trust.agentsSecret }}, defaultMode: 0400}
        {{- end }}
