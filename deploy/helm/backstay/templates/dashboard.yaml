{{- if .Values.monitoring.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "backstay.metadata" (list . "backstay-dashboard" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  {{- (.Files.Glob "files/grafana/*.json").AsConfig | nindent 2 }}
{{- end }}
