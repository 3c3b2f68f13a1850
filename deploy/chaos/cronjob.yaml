# A weekly drill. Apply rbac.yaml, set the image and the three variables, and make the suite a ConfigMap:
#   kubectl -n backstay-chaos create configmap drill --from-file=examples/chaos-suites/kubernetes
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: drill-reports
  namespace: backstay-chaos
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backstay-drill
  namespace: backstay-chaos
spec:
  schedule: 30 10 * * 2
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600  # a drill that missed its hour must not start when nobody is watching
  jobTemplate:
    spec:
      backoffLimit: 0  # a failed drill is a result, and a retry would inject again
      activeDeadlineSeconds: 7200
      template:
        spec:
          serviceAccountName: backstay-drill
          restartPolicy: Never
          terminationGracePeriodSeconds: 120  # for the undo and the reports
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: drill
              image: backstay  # any image with backstay and kubectl on its PATH
              command:
                - backstay
                - chaos
                - suite
                - /drill/weekly.yaml
                - --history=/reports/history.jsonl
                - --junit=/reports/$(DRILL).xml
                - --html=/reports/$(DRILL).html
              env:
                - {name: PROMETHEUS, value: "http://prometheus.monitoring:9090"}
                - {name: JOB, value: train}
                - {name: NODES, value: "n[1-3]"}
                - name: DRILL
                  valueFrom: {fieldRef: {fieldPath: metadata.name}}
                - {name: HOME, value: /tmp}
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: drill, mountPath: /drill, readOnly: true}
                - {name: reports, mountPath: /reports}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: drill
              configMap: {name: drill}
            - name: reports
              persistentVolumeClaim: {claimName: drill-reports}
            - name: tmp
              emptyDir: {}
