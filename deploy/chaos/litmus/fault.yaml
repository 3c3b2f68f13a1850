# The ChaosExperiment pod-network-loss and its service account must be installed in this namespace.
# Set appkind to what owns the job's pods, and the runtime and its socket to your nodes'.
apiVersion: litmuschaos.io/v1alpha1
kind: ChaosEngine
metadata:
  name: backstay-drill
  namespace: ml
spec:
  engineState: active
  appinfo: {appns: ml, applabel: backstay/chaos=true, appkind: statefulset}
  chaosServiceAccount: pod-network-loss-sa
  experiments:
    - name: pod-network-loss
      spec:
        components:
          env:
            # Well within the experiment's duration, so that Litmus reverts it before the undo has to.
            - {name: TOTAL_CHAOS_DURATION, value: "120"}
            - {name: NETWORK_PACKET_LOSS_PERCENTAGE, value: "30"}
            - {name: CONTAINER_RUNTIME, value: containerd}
            - {name: SOCKET_PATH, value: /run/containerd/containerd.sock}
