apiVersion: chaos-mesh.org/v1alpha1
kind: PodChaos
metadata:
  name: backstay-drill
  namespace: ml
spec:
  action: pod-failure
  mode: one
  duration: 3m  # a little longer than the experiment's, so that it ends even if the undo never comes
  selector:
    namespaces: [ml]
    labelSelectors: {backstay/chaos: "true"}
