{{- if .Values.monitoring.rules }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "backstay.metadata" (list . "backstay" .Values.monitoring.labels) | nindent 2 }}
spec:
  groups:
    {{- range $path, $_ := .Files.Glob "files/prometheus/*alerts.yaml" }}
    {{- if or $.Values.controller.enabled (ne (base $path) "controller_alerts.yaml") }}
    {{- ($.Files.Get $path | fromYaml).groups | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
