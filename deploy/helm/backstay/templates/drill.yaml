{{- $drills := .Values.drills }}
{{- if $drills.enabled }}
{{- if not $drills.configMap }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "backstay.metadata" (list . "backstay-drill") | nindent 2 }}
data:
  {{- (.Files.Glob "files/drill/*.yaml").AsConfig | nindent 2 }}
---
{{- end }}
{{ include "backstay.claim" (list . "backstay-drill" $drills.storage) }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "backstay.metadata" (list . "backstay-drill") | nindent 2 }}
spec:
  schedule: {{ quote $drills.schedule }}
  timeZone: {{ quote $drills.timeZone }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600  # a drill that missed its hour must not start when nobody is watching
  jobTemplate:
    spec:
      backoffLimit: 0  # a failed drill is a result, and a retry would inject again
      activeDeadlineSeconds: {{ int $drills.deadlineSeconds }}
      template:
        spec:
          serviceAccountName: backstay-drill
          restartPolicy: Never
          terminationGracePeriodSeconds: 120  # for the undo and the reports
          {{- include "backstay.pullSecrets" . | nindent 10 }}
          {{- include "backstay.restrictedPod" . | nindent 10 }}
          containers:
            - name: drill
              {{- include "backstay.image" . | nindent 14 }}
              command:
                - backstay
                - chaos
                - suite
                - {{ printf "/drill/%s" $drills.suite | quote }}
                - --history=/reports/history.jsonl
                - --junit=/reports/$(DRILL).xml
                - --html=/reports/$(DRILL).html
              env:
                {{- range list "namespace" "job" "nodes" "prometheus" }}
                - {name: {{ upper . }}, value: {{ get $drills . | required (printf "set drills.%s; values.yaml says to what" .) | quote }}}
                {{- end }}
                - name: DRILL
                  valueFrom: {fieldRef: {fieldPath: metadata.name}}
                - {name: HOME, value: /tmp}
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {memory: 512Mi}
              {{- include "backstay.restrictedContainer" . | nindent 14 }}
              volumeMounts:
                - {name: drill, mountPath: /drill, readOnly: true}
                - {name: reports, mountPath: /reports}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: drill
              configMap: {name: {{ $drills.configMap | default "backstay-drill" | quote }}}
            - name: reports
              persistentVolumeClaim: {claimName: backstay-drill}
            - name: tmp
              emptyDir: {}
{{- end }}
