# Trains on three nodes while a fourth pod waits as a warm spare. Set the image, the script and the volume claim.
# It needs Kubernetes 1.33 or later.
#
# Pod 0 hosts the rendezvous, so when it is lost the others wait for its replacement. To go on without it, use
# --rdzv-backend=etcd-v2 with the endpoint of an etcd that has the v2 API, and put python-etcd in the image.
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # the pods must find one another while they start
  selector:
    batch.kubernetes.io/job-name: train
  ports:
    - {name: rendezvous, port: 29400}
    - {name: metrics, port: 9479}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  # The maximum of --nnodes, and the spares.
  completions: 4
  parallelism: 4
  # Pod 0 ends well only when the training has. A spare that never found a node must not hold the Job open.
  successPolicy:
    rules:
      - succeededIndexes: "0"
  # A launcher exits 1 both when its node is excluded and when the program is at fault. So each pod is replaced
  # three times, and then the whole Job fails.
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0
  podFailurePolicy:
    rules:
      # Drained, pre-empted or lost with its node: replaced without being counted.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # A wrong flag, or no launcher in the image.
      - action: FailJob
        onExitCodes: {operator: In, values: [2, 126, 127]}
  # podFailurePolicy allows no other. A dead node's pod is thus replaced only once the Node is deleted, or is
  # tainted node.kubernetes.io/out-of-service. Until then the spare stands in.
  podReplacementPolicy: Failed
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      terminationGracePeriodSeconds: 120  # a step and a save
      shareProcessNamespace: true  # the pause container reaps what a killed worker leaves
      automountServiceAccountToken: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
        # In place of the default five minutes.
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
      containers:
        - name: train
          image: train  # any image with backstay on its PATH, PyTorch, the backstay package and the script
          command:
            - backstay
            - run
            - --nnodes=2:3
            - --nproc-per-node=8
            - --max-restarts=10
            - --rdzv-backend=c10d
            # In full, as in pod 0's /etc/hosts: it must know the name for its own before DNS does.
            - --rdzv-endpoint=train-0.train.$(NAMESPACE).svc.cluster.local:29400
            - --rdzv-id=$(JOB_UID)
            # A replaced pod keeps its name, but DNS may give the old address for a while.
            - --local-addr=$(POD_IP)
            - --metrics=0.0.0.0:9479
            - --events=/work/events.jsonl
            - /app/train.py
            - --checkpoints=/work/ckpt
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: JOB_UID
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
          ports:
            - {name: rendezvous, containerPort: 29400}
            - {name: metrics, containerPort: 9479}
          resources:
            limits: {nvidia.com/gpu: 8}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
            - {name: work, mountPath: /work}
      volumes:
        # A container's own 64 MiB are too few for NCCL and for a DataLoader's workers.
        - name: shm
          emptyDir: {medium: Memory}
        - name: work
          persistentVolumeClaim: {claimName: train}  # ReadWriteMany
