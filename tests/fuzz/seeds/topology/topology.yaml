---
- topology: cube
  cluster_default: true
  torus3d:
    toruses:
      - name: pod1
        dims: {x: 2, y: 2, z: 2}
        nodes: n[1-8]
      - name: pod2
        dims: {x: 4, y: 1, z: 1}
        regions:
          - anchor: {x: 2, y: 0, z: 0}
            dims: {x: 2, y: 1, z: 1}
            nodes: m[1-2]
          - anchor: {x: 0, y: 0, z: 0}
            dims: {x: 2, y: 1, z: 1}
            nodes: m[3-4]
- topology: fat
  tree:
    switches:
      - switch: top
        children: s[1-2]
      - switch: s1
        nodes: n[1-2]
      - switch: s2
        nodes: n[3-4]
- topology: racks
  block:
    block_sizes: [2, 4]
    blocks:
      - block: b1
        nodes: n[1-2]
      - block: b2
        nodes: n[3-4]
- topology: loops
  ring:
    rings:
      - ring: r0
        nodes: n3,n1,n2
- topology: plain
  flat: true
