# What collect's notes say. Model-labelled; docs/catalog.md describes the keys.
glyphs:
  host.unreachable:
    category: unknown
    role: symptom
    severity: error
    summary: the host did not answer when logs were collected
    action: Read its BMC's log and power state (backstay collect --bmc) and its console. If it runs, check its sshd and the network path to it.
  gpu.query_hung:
    category: gpu-firmware
    role: symptom
    severity: error
    summary: nvidia-smi hung when logs were collected
    action: Drain the node. Look in its kernel log for an Xid, then reboot it; if the hang returns, run the vendor's field diagnostics.
  collect.gap:
    category: unknown
    role: context
    severity: warning
    summary: some evidence could not be collected
    action: Its absence proves nothing. Mend the cause that the line gives, and collect again.
  collect.clock:
    category: unknown
    role: context
    severity: info
    summary: a clock was read when logs were collected
    action: None. The logs that it stamped are moved by its error.
  collect.injection:
    category: unknown
    role: context
    severity: info
    summary: a chaos experiment left a marker on the host before its fault
    action: None. What the marker explains is shown as injected.
  collect.note:
    category: unknown
    role: context
    severity: info
    summary: a step of collection went well, or gave a fact of the host
    action: None.
