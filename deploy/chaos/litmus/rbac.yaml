# What experiment.yaml needs, for the service account of the Helm chart's drills.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: backstay-drill-litmus
  namespace: ml
rules:
  - apiGroups: [litmuschaos.io]
    resources: [chaosengines]
    verbs: [create]  # which cannot be limited to a name
  - apiGroups: [litmuschaos.io]
    resources: [chaosengines]
    resourceNames: [backstay-drill]
    verbs: [get, patch, delete, list, watch]  # the last two, to wait for the deletion
  - apiGroups: [litmuschaos.io]
    resources: [chaosresults]
    resourceNames: [backstay-drill-pod-network-loss]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backstay-drill-litmus
  namespace: ml
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backstay-drill-litmus}
subjects:
  - {kind: ServiceAccount, name: backstay-drill, namespace: backstay}
