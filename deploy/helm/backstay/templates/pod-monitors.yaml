{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.podMonitors }}
# The alerts look for these names of jobs. A pod's name is dropped, so that series and alerts outlive a restart.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "backstay.metadata" (list . "backstay-agent" $monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: backstay-agent}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - {action: replace, targetLabel: job, replacement: backstay}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        - {action: labeldrop, regex: pod}
{{- if .Values.controller.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "backstay.metadata" (list . "backstay-controller" $monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: backstay-controller}
  podMetricsEndpoints:
    - port: https
      scheme: https
      interval: 15s
      tlsConfig:
        serverName: {{ include "backstay.controllerHost" . }}
        ca:
          secret: {name: {{ quote .Values.trust.readerSecret }}, key: ca.pem}
      authorization:
        credentials: {name: {{ quote .Values.trust.readerSecret }}, key: reader.token}
      relabelings:
        - {action: replace, targetLabel: job, replacement: backstay-controller}
        - {action: replace, targetLabel: instance, replacement: {{ include "backstay.controllerHost" . }}}
        - {action: labeldrop, regex: pod}
{{- end }}
{{- with $monitoring.jobPods }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "backstay.metadata" (list $ "backstay-run" $monitoring.labels) | nindent 2 }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {{ toJson . }}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      honorLabels: true  # each series has the training job's own `job`
{{- end }}
{{- end }}
