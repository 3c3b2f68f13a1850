# NVIDIA's kernel driver and Fabric Manager.
rules:
  - glyph: gpu.xid
    decode: xid
    words: xid nvrm
    pattern: 'NVRM: Xid \((?:PCI:)?(?P<component>[[:xdigit:]:.]+)[^)]*\): (?P<number>\d+)(?:, pid=(?P<pid>\d+))?'
    match: 'NVRM: Xid (PCI:0000:4c:00): 79, pid=41, name=python, GPU has fallen off the bus.'
    no_match: 'eth0: RTL8168h/8111h, XID 541, IRQ 140'
    source: NVIDIA/open-gpu-kernel-modules kernel_rc.c

  - glyph: gpu.sxid
    decode: sxid
    detail: true
    words: sxid severity|data
    pattern: 'SXid \(PCI:(?P<component>[^)]+)\): (?P<number>\d+), (?:Severity \d|Data \{)'
    match: 'SXid (PCI:0000:85:00.0): 20034, Severity 1 Engine instance 41'
    no_match: 'SXid (PCI:0000:85:00.0): 20034, Fatal, Link 41'
    source: NVIDIA/open-gpu-kernel-modules src/common/nvswitch

  - glyph: gpu.sxid
    decode: sxid
    words: sxid
    pattern: 'SXid \(PCI:(?P<component>[^)]+)\): (?P<number>\d+)'
    match: 'nvidia-nvswitch2: SXid (PCI:0000:85:00.0): 20034, Fatal, Link 41'
    no_match: 'nvidia-nvswitch2: open (major=510)'
    source: NVIDIA/open-gpu-kernel-modules src/common/nvswitch

  - glyph: gpu.off_bus
    words: fallen bus
    pattern: 'NVRM: (?:(?:The NVIDIA )?GPU (?:at )?(?P<component>[[:xdigit:]:.]+\d))?.*fallen off the bus'
    match: 'NVRM: GPU 0000:4c:00.0: GPU has fallen off the bus.'
    no_match: 'NVRM: GPU 0000:4c:00.0: GPU serial number is 1.'
    source: NVIDIA/open-gpu-kernel-modules osinit.c and osapi.c

  - glyph: gpu.lost
    words: inaccessible power state nvidia|amdgpu
    pattern: '(?:nvidia|amdgpu) (?P<component>[[:xdigit:]:.]+\d): (?:Unable to|can.t) change power state .* inaccessible'
    match: 'nvidia 0000:9b:00.0: Unable to change power state from D3cold to D0, device inaccessible'
    no_match: 'xhci_hcd 0000:9b:00.0: Unable to change power state from D3cold to D0, device inaccessible'
    source: unverified

  - glyph: gpu.init_fail
    words: rminitadapter
    pattern: '(?:GPU (?P<component>[[:xdigit:]:.]+): )?RmInitAdapter failed'
    match: 'NVRM: GPU 0000:4c:00.0: RmInitAdapter failed! (0x62:0x40:2015)'
    no_match: 'NVRM: RmInitAdapter succeeded'
    source: NVIDIA/open-gpu-kernel-modules src/nvidia

  - glyph: gpu.identity
    words: nvrm gpu at
    pattern: 'NVRM: GPU at PCI:(?P<component>[[:xdigit:]:]+): GPU-'
    match: 'NVRM: GPU at PCI:0000:4c:00: GPU-0a0b0c0d'
    no_match: 'NVRM: Rate limiting prints for GPU at PCI:0000:4c:00'
    source: NVIDIA/open-gpu-kernel-modules src/nvidia

  - glyph: host.identity
    words: nvrm loading
    pattern: 'NVRM: loading NVIDIA .*? (?P<fact_driver>\d{3}\.[\d.]+)'
    match: 'NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  570.133.20  Release Build'
    no_match: 'nvidia: loading out-of-tree module taints kernel.'
    source: captured kernel logs

  - glyph: gpu.identity
    words: enabling nvidia|amdgpu
    pattern: '\b(?:nvidia|amdgpu) (?P<component>[[:xdigit:]:.]+): enabling device'
    match: 'nvidia 0000:4c:00.0: enabling device (0140 -> 0142)'
    no_match: 'nvidia-nvswitch 0000:85:00.0: enabling device'
    source: unverified

  - glyph: gpu.driver_mismatch
    words: mismatch nvrm
    pattern: 'NVRM: API mismatch'
    match: 'NVRM: API mismatch: the client has the version 550.54.15, but'
    no_match: 'NVRM: API version 550.54.15'
    source: unverified

  - glyph: gpu.power_cable
    words: cables nvrm
    pattern: 'NVRM: (?:GPU (?P<component>[[:xdigit:]:.]+): )?.*power cables connected'
    match: 'NVRM: GPU 0000:4c:00.0: GPU does not have the necessary power cables connected.'
    no_match: 'NVRM: power management enabled'
    source: unverified

  - glyph: gpu.sxid
    decode: sxid
    words: nvswitch detected error
    pattern: 'detected NVSwitch (?:non-)?fatal error (?P<number>\d+)(?:.* pci bus id (?P<component>\S+))?'
    match: detected NVSwitch fatal error 20034 on fid 0 on NVSwitch pci bus id 00000000:85:00.0
    no_match: detected NVSwitch with physical id 2
    source: leptonai/gpud test data

  - glyph: nvlink.manager_mismatch
    words: fabric manager version match
    pattern: '(?i)fabric manager .*version \S+ do(?:n.t|es not) match'
    match: fabric manager NVIDIA GPU driver interface version 550.1 don't match with driver version 550.2
    no_match: Fabric Manager version 550.1 is running
    source: unverified

  - glyph: nvlink.manager_failed
    words: fabric|nvswitch failed|failure|aborting
    pattern: '(?i)failed to start .*nvidia fabric manager|NVSwitch failure detected|fabric manager.* (?:aborting|failed to (?:configure|initialize|train))'
    match: Failed to start NVIDIA fabric manager service.
    no_match: Started NVIDIA fabric manager service.
    source: unverified

  - glyph: nvlink.error
    words: nvlink training failed
    pattern: '(?i)NVLink .*training failed'
    match: NVLink inter-node training failed for port 12
    no_match: NVLink training completed
    source: unverified
