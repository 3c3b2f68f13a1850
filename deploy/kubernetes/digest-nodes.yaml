# Digests each node's own logs, cordoned and tainted nodes included. See docs/digest.md.
# Set the image, the claim and the files. Set `completions` and `parallelism` to the number of nodes.
apiVersion: batch/v1
kind: Job
metadata:
  name: backstay-digest-nodes
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 1  # a node that fails does not stop the others
  activeDeadlineSeconds: 900
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app.kubernetes.io/name: backstay-digest-nodes}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: backstay-digest-nodes}
      containers:
        - name: digest
          image: backstay  # any image with backstay and a shell on its PATH
          # A pod that has ended no longer keeps others off its node, so each stays until all are placed.
          command:
            - sh
            - -ec
            - |
              backstay digest /var/log/syslog --host "$NODE" --out "/digests/$NODE.digest"
              sleep 60
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The logs belong to the syslog daemon's user.
            capabilities: {drop: [ALL], add: [DAC_OVERRIDE]}
          volumeMounts:
            - {name: logs, mountPath: /var/log, readOnly: true}
            - {name: digests, mountPath: /digests}
      volumes:
        - name: logs
          hostPath: {path: /var/log, type: Directory}
        - name: digests
          persistentVolumeClaim: {claimName: digests}
