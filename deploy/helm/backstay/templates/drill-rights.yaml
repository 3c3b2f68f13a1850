{{- if .Values.drills.enabled }}
{{- $namespace := required "set drills.namespace to that of the job to drill" .Values.drills.namespace | quote }}
{{- if eq .Values.drills.namespace .Release.Namespace }}
{{- fail "drills.namespace must not be the release's, where a drill could exec in the agents and the controller" }}
{{- end }}
# All that a drill with `via: kubernetes` may do: find a pod in the job's namespace, and run the holder in it.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "backstay.metadata" (list . "backstay-drill") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: backstay-drill
  namespace: {{ $namespace }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backstay-drill
  namespace: {{ $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backstay-drill}
subjects:
  - {kind: ServiceAccount, name: backstay-drill, namespace: {{ quote .Release.Namespace }}}
{{- end }}
