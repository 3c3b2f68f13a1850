apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      note: |
        name: wrong
        - labels:
    labels:
      network.topology.nvidia.com/leaf: "1"
      network.topology.nvidia.com/spine: s
      nvidia.com/gpu.clique: c.1
    name: n1
    ownerReferences:
    - kind: Machine
      name: other
  spec:
    taints:
    - effect: NoSchedule
      key: backstay/hold
      value: quarantined
    unschedulable: true
  status:
    conditions:
    - message: 'kubelet is posting: ready status, at such length that the line is
        folded'
      status: "True"
      type: Ready
- kind: Node
  metadata:
    labels: {network.topology.nvidia.com/leaf: '2',
             network.topology.nvidia.com/spine: s, nvidia.com/gpu.clique: c.1}
    name: n2 # the second
  spec: {}
  status:
    conditions:
      - status: Unknown
        type: Ready
      - status: "True"
        type: DiskPressure
- kind: Node
  metadata:
    name: n3
kind: List
metadata:
  resourceVersion: ""
