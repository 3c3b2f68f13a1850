{{- $controller := .Values.controller }}
{{- if $controller.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "backstay.metadata" (list . "backstay-controller") | nindent 2 }}
data:
  controller.yaml: |
    {{- include "backstay.controllerConfig" . | nindent 4 }}
---
{{ include "backstay.claim" (list . "backstay-controller" $controller.storage) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "backstay.metadata" (list . "backstay-controller") | nindent 2 }}
spec:
  selector: {app.kubernetes.io/name: backstay-controller}
  ports:
    - {name: https, port: 9478, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "backstay.metadata" (list . "backstay-controller") | nindent 2 }}
spec:
  # Only one can have the store. Agents keep their reports while it is away.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: backstay-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: backstay-controller}
      annotations:
        backstay/config: {{ include "backstay.controllerConfig" . | sha256sum | quote }}  # it is read only at the start
    spec:
      serviceAccountName: backstay-controller
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: {{ int $controller.terminationGracePeriodSeconds }}
      {{- include "backstay.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson $controller.nodeSelector }}
      tolerations: {{ toJson $controller.tolerations }}
      # Not on a node that it may reboot, if there is any other.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: nvidia.com/gpu.present, operator: DoesNotExist}
      {{- include "backstay.restrictedPod" . | nindent 6 }}
      containers:
        - name: controller
          {{- include "backstay.image" . | nindent 10 }}
          command: [backstay, controller, --listen, ":9478", --state, /var/lib/backstay/state,
                    --config, /etc/backstay/config/controller.yaml, --trust, /etc/backstay/trust]
          env: {{ toJson $controller.extraEnv }}
          ports:
            - {name: https, containerPort: 9478}
          # No liveness probe: a restart mends neither a full disk nor an outage of the API server.
          readinessProbe:
            tcpSocket: {port: https}
          resources: {{ toJson $controller.resources }}
          {{- include "backstay.restrictedContainer" . | nindent 10 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/backstay}
            - {name: config, mountPath: /etc/backstay/config, readOnly: true}
            - {name: trust, mountPath: /etc/backstay/trust, readOnly: true}  # whole, so that new tokens arrive
            - {name: scratch, mountPath: /tmp}
            {{- range $controller.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: backstay-controller}
        - name: config
          configMap: {name: backstay-controller}
        - name: trust
          secret: {secretName: {{ quote .Values.trust.controllerSecret }}, defaultMode: 0440}
        - name: scratch
          emptyDir: {sizeLimit: 1Gi}
        {{- range $controller.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- else if .Values.enforce }}
{{- fail "enforce needs the controller: set controller.enabled, or turn enforce off" }}
{{- end }}
