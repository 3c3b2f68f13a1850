# NVIDIA's kernel driver, Fabric Manager and the errors of nvidia-smi.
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
    source: published journals

  - glyph: nvlink.manager_failed
    words: fabric|nvswitch failed|failure|aborting
    pattern: '(?i)failed to start .*nvidia fabric manager|NVSwitch failure detected|fabric manager.* (?:aborting|failed to (?:configure|initialize|train))'
    match: Failed to start NVIDIA fabric manager service.
    no_match: Started NVIDIA fabric manager service.
    source: unverified

  - glyph: nvlink.manager_failed
    words: nvswitch query failed
    pattern: 'request to query NVSwitch device information .*failed'
    match: 'request to query NVSwitch device information from NVSwitch driver failed with error:WARNING Nothing to do [NV_WARN_NOTHING_TO_DO]'
    no_match: 'request to query NVSwitch device information succeeded'
    source: NVIDIA/gpu-operator issue 610

  - glyph: nvlink.manager_failed
    words: fabricmanager failed
    pattern: 'nv-fabricmanager .*failed! Exit code|Failed to start nvidia-fabricmanager'
    match: '"/usr/bin/nv-fabricmanager -c fabricmanager.cfg" failed! Exit code: 1'
    no_match: 'nv-fabricmanager: no failed links'
    source: published journals

  - glyph: nvlink.error
    words: nvlink|nvlinks failed
    pattern: '(?i)NVLink (?:.*training|initialization) failed(?:.*?PCI bus id:? ?(?P<component>[[:xdigit:]:.]+\d))?|failed to train .*NVLink|NVLinks? .*failed to train'
    match: 'NVLink initialization failed for NodeId:0 GPU PCI bus id:00000000:07:00.0 enumIndex:0 NVLinkIndex 4'
    no_match: 'NVLink training completed'
    source: unverified

  - glyph: nvlink.error
    words: nvlink|nvlinks trained
    pattern: '(?i)NVLinks? .*(?:is|are) not trained|not all .*NVLink.* trained'
    match: 'NVLink trunk connection from port 3 to port 9 is not trained to ACTIVE'
    no_match: 'all NVLink trunk connections are trained'
    source: unverified

  - glyph: nvlink.error
    words: nvl fatal detected
    pattern: 'detected (?:GPU|NVSwitch|Switch) NVL Fatal error'
    match: 'Fabric Manager detected GPU NVL Fatal error on :'
    no_match: 'Fabric Manager detected GPU NVL Non Fatal error on :'
    source: a published log of a GB200 rack

  - glyph: nvlink.nonfatal
    words: nvl fatal detected
    pattern: 'detected (?:GPU|NVSwitch|Switch) NVL Non.?Fatal error'
    match: 'Fabric Manager detected GPU NVL Non Fatal error on :'
    no_match: 'Fabric Manager detected GPU NVL Fatal error on :'
    source: unverified

  - glyph: nvlink.degraded
    words: nvswitch|nvswitches|nvlink|gpu degraded|degrading|excluding|excluded|disabling
    pattern: '(?i)(?:degrading|excluding|disabling) (?:the |peer )?(?:NVSwitch|GPU)\b.*(?:physical id|NVLink.* fail)|(?:NVSwitch|GPU) .*physical id.* (?:is|was|as) (?:degraded|excluded)|(?:NVSwitch|NVLink).* (?:entering|running in|continuing in) degraded mode'
    match: 'excluding NVSwitch with physical id 9 due to trunk NVLink failure'
    no_match: 'NVSwitch degraded mode handling is enabled'
    source: unverified

  - glyph: nvlink.manager_error
    words: tid error
    pattern: '^\[ERROR\] \[tid \d+\]'
    match: '[ERROR] [tid 12] failed to allocate a multicast group'
    no_match: '[INFO] [tid 12] multicast group 0 is freed.'
    source: leptonai/gpud test data

  - glyph: gpu.no_driver
    words: communicate driver nvidia
    pattern: 'NVIDIA-SMI has failed because it couldn.{1,3}t communicate'
    match: 'NVIDIA-SMI has failed because it couldn''t communicate with the NVIDIA driver.'
    no_match: 'NVIDIA-SMI can communicate with the NVIDIA driver'
    source: published reports

  # Lines of nvidia-smi -q that were taken out of their capture, as by grep.
  - glyph: gpu.thermal_slowdown
    words: slowdown thermal hw
    pattern: 'HW Thermal Slowdown +: Active'
    match: 'HW Thermal Slowdown : Active'
    no_match: 'HW Thermal Slowdown : Not Active'
    source: captures of nvidia-smi

  - glyph: gpu.power_brake
    words: slowdown brake hw
    pattern: 'HW Power Brake Slowdown +: Active'
    match: 'HW Power Brake Slowdown : Active'
    no_match: 'HW Power Brake Slowdown : Not Active'
    source: captures of nvidia-smi

  - glyph: gpu.mem.remap_fail
    words: remapping failure yes
    pattern: 'Remapping Failure Occurred +: Yes'
    match: 'Remapping Failure Occurred : Yes'
    no_match: 'Remapping Failure Occurred : No'
    source: captures of nvidia-smi
