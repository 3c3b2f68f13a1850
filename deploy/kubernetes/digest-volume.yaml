# Digests the logs on a shared volume, in parts. See docs/digest.md.
# Set the image and the two claims. To change the number of parts, change `completions` and --part together.
apiVersion: batch/v1
kind: Job
metadata:
  name: backstay-digest-volume
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 2  # a part that fails does not stop the others
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: digest
          image: backstay  # any image with backstay on its PATH
          command:
            - backstay
            - digest
            - /logs
            - --part=$(JOB_COMPLETION_INDEX)/8
            - --threads=2
            - --out=/digests/part-$(JOB_COMPLETION_INDEX).digest
          resources:
            requests: {cpu: "2", memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: logs, mountPath: /logs, readOnly: true}
            - {name: digests, mountPath: /digests}
      volumes:
        - name: logs
          persistentVolumeClaim: {claimName: logs, readOnly: true}
        - name: digests
          persistentVolumeClaim: {claimName: digests}
