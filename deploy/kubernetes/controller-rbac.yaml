# All that the controller may do. While it only advises, list and watch suffice. See docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata:
  name: backstay
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: backstay-controller
  namespace: backstay
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: backstay-controller
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]  # patch: the taint, the cordon and the labels
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]  # the condition
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]  # and no delete, so it cannot get round a disruption budget
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: backstay-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: backstay-controller}
subjects:
  - {kind: ServiceAccount, name: backstay-controller, namespace: backstay}
