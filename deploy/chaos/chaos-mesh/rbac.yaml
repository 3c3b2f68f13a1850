# What experiment.yaml needs, for the service account of the Helm chart's drills.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: backstay-drill-chaos-mesh
  namespace: ml
rules:
  - apiGroups: [chaos-mesh.org]
    resources: [podchaos]
    verbs: [create]  # which cannot be limited to a name
  - apiGroups: [chaos-mesh.org]
    resources: [podchaos]
    resourceNames: [backstay-drill]
    verbs: [get, delete, list, watch]  # the last two, to wait for the deletion
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backstay-drill-chaos-mesh
  namespace: ml
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backstay-drill-chaos-mesh}
subjects:
  - {kind: ServiceAccount, name: backstay-drill, namespace: backstay}
