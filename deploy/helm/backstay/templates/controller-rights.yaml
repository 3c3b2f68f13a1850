{{- if .Values.controller.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "backstay.metadata" (list . "backstay-controller") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: backstay-controller
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch{{ if .Values.enforce }}, patch{{ end }}]  # patch: the taint, the cordon and the labels
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  {{- if .Values.enforce }}
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]  # the condition
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]  # and no delete, so it cannot get round a disruption budget
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: backstay-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: backstay-controller}
subjects:
  - {kind: ServiceAccount, name: backstay-controller, namespace: {{ quote .Release.Namespace }}}
{{- end }}
