# Our experiment as a step of a Litmus workflow, which is one of Argo. The step fails unless the experiment passes.
# It needs the Role of the Helm chart's drills, and:
#   kubectl -n litmus create configmap drill --from-file=examples/chaos-suites/kubernetes
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backstay-drill-litmus-step
  namespace: ml
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backstay-drill}
subjects:
  - {kind: ServiceAccount, name: argo-chaos, namespace: litmus}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: backstay-drill
  namespace: litmus
spec:
  entrypoint: drill
  serviceAccountName: argo-chaos
  securityContext: {runAsNonRoot: true, runAsUser: 1000}
  volumes:
    - name: drill
      configMap: {name: drill}
  templates:
    - name: drill
      steps:
        - - {name: kill-ranks, template: kill-ranks}
    - name: kill-ranks
      container:
        image: backstay  # any image with backstay and kubectl on its PATH
        command: [backstay, chaos, run, /drill/kill-ranks.yaml]
        env:
          - {name: PROMETHEUS, value: "http://prometheus.monitoring:9090"}
          - {name: JOB, value: train}
          - {name: NODES, value: "n[1-3]"}
          - {name: HOME, value: /tmp}
        volumeMounts:
          - {name: drill, mountPath: /drill, readOnly: true}
