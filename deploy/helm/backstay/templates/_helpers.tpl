{{/* The metadata of an object: (list $ NAME), or with a third item for further labels. */}}
{{- define "backstay.metadata" -}}
{{- $root := first . -}}
name: {{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  app.kubernetes.io/part-of: backstay
  {{- range slice . 2 }}{{ with . }}{{ toYaml . | nindent 2 }}{{ end }}{{ end }}
{{- end }}

{{- define "backstay.image" -}}
{{- $repository := required "set image.repository to where you pushed the image of deploy/Containerfile" .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "backstay.pullSecrets" -}}
imagePullSecrets: [{{ range .Values.image.pullSecrets }}{name: {{ quote . }}}, {{ end }}]
{{- end }}

{{/* Its certificate must have this name. */}}
{{- define "backstay.controllerHost" -}}
backstay-controller.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "backstay.controllerConfig" -}}
{{- if pick .Values.controller.config "enforce" "scheduler" -}}
{{- fail "take enforce and scheduler out of controller.config: the chart's own enforce also grants the rights" -}}
{{- end -}}
{{ merge (dict "scheduler" "kubernetes" "enforce" .Values.enforce) .Values.controller.config | toYaml }}
{{- end }}

{{/* A claim that outlives the release: (list $ NAME STORAGE). */}}
{{- define "backstay.claim" -}}
{{- $storage := last . -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "backstay.metadata" (initial .) | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $storage.size }}}
{{- end }}

{{/* These two meet the Pod Security level `restricted`. The image has this user. */}}
{{- define "backstay.restrictedPod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "backstay.restrictedContainer" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
