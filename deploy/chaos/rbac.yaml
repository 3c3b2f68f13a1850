# All that a drill with `via: kubernetes` may do: find a pod in the job's namespace, and run the holder in it.
# Set that namespace, here ml. Whoever may exec in a pod can read its Secrets. See docs/chaos-drills.md.
apiVersion: v1
kind: Namespace
metadata:
  name: backstay-chaos
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: backstay-drill
  namespace: backstay-chaos
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: backstay-drill
  namespace: ml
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
  namespace: ml
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backstay-drill}
subjects:
  - {kind: ServiceAccount, name: backstay-drill, namespace: backstay-chaos}
