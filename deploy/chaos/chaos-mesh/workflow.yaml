# Our experiment as a step of a Chaos Mesh workflow, with a fault of theirs to follow only if it passes.
# A task runs as its namespace's default account, so it has a namespace of its own. It needs the Role of the
# Helm chart's drills, and:
#   kubectl create namespace backstay-chaos
#   kubectl -n backstay-chaos create configmap drill --from-file=examples/chaos-suites/kubernetes
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backstay-drill-chaos-mesh-step
  namespace: ml
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backstay-drill}
subjects:
  - {kind: ServiceAccount, name: default, namespace: backstay-chaos}
---
apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata:
  name: backstay-drill
  namespace: backstay-chaos
spec:
  entry: kill-ranks
  templates:
    - name: kill-ranks
      templateType: Task
      task:
        container:
          name: drill
          image: backstay  # any image with backstay and kubectl on its PATH
          command: [backstay, chaos, run, /drill/kill-ranks.yaml]
          env:
            - {name: PROMETHEUS, value: "http://prometheus.monitoring:9090"}
            - {name: JOB, value: train}
            - {name: NODES, value: "n[1-3]"}
          resources:
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: drill, mountPath: /drill, readOnly: true}
        volumes:
          - name: drill
            configMap: {name: drill}
      conditionalBranches:
        - {target: kill-a-pod, expression: exitCode == 0}
    - name: kill-a-pod
      templateType: PodChaos
      deadline: 1m
      podChaos:
        action: pod-kill
        mode: one
        selector:
          namespaces: [ml]
          labelSelectors: {backstay/chaos: "true"}
