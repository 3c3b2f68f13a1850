{{- if .Values.probes.enabled }}
{{- $namespace := dig "kubernetes" "probe_namespace" "backstay-probe" .Values.controller.config | quote }}
# Whoever may create pods in a namespace can read its Secrets, so probes have their own.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: backstay-probe
value: -1000000
preemptionPolicy: Never
description: Any other pod preempts a probe, and a probe preempts none.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: backstay-probe
  namespace: {{ $namespace }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
{{- if .Values.enforce }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backstay-probe
  namespace: {{ $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backstay-probe}
subjects:
  - {kind: ServiceAccount, name: backstay-controller, namespace: {{ quote .Release.Namespace }}}
{{- end }}
{{- end }}
