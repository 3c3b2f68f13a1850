# InfiniBand, as its switches and subnet manager see it. Model-labelled; docs/fabric.md tells how these are joined.
glyphs:
  # What a line says.
  ib.port.link:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a port of the fabric is linked to another
    action: Nothing needs doing.
  ib.port.down:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a port of the fabric has no link
    action: Nothing needs doing if the port is unused.
  ib.port.counters:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a port of the fabric has counted errors or waits
    action: Clear the counters and read them again under load; only those that rise matter.
  ib.adapter:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a host named one of its InfiniBand ports
    action: Nothing needs doing.
  ib.sm.link_change:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a switch told the subnet manager that one of its links changed state
    action: Nothing needs doing unless it keeps coming from one switch.
  ib.sm.notice:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: the subnet manager passed on a switch's report of a link that changed state
    action: Nothing needs doing.
  ib.sm.port_down:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a port of a switch went down
    action: Nothing needs doing if its host was restarted.
  ib.sm.port_removed:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a port left the fabric
    action: Nothing needs doing if its host was restarted.
  ib.sm.port_found:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a port joined the fabric
    action: Nothing needs doing.
  ib.sm.link_errors:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: a port passed its threshold of link integrity errors or buffer overruns
    action: Clean, reseat or replace its cable if this comes again.
  ib.sm.port_disabled:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: the subnet manager shut off a port that kept reporting errors
    action: Replace its cable, then enable the port with ibportstate.
  ib.sm.no_answer:
    category: fabric
    subject: fabric
    role: context
    severity: info
    summary: the subnet manager had no answer from part of the fabric
    action: Look for a link that went down at the same time.
  ib.sm.cut_off:
    category: fabric
    role: context
    severity: warning
    summary: the subnet manager's own port went down
    action: Check that a standby took over. The ports that it then reports as gone did not fail.

  # What several lines say together.
  ib.link_flap:
    category: fabric
    role: cause
    severity: error
    hardware: true
    summary: an InfiniBand link keeps going down
    action: Drain the node. Clean, reseat or replace the cable and its transceivers, and read both ends with mlxlink.
  ib.link_errors:
    category: fabric
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: an InfiniBand link has had many errors
    action: Clear the counters with ibqueryerrors -k and read them again under load. If they rise, clean, reseat or replace the cable.
  ib.link_degraded:
    category: fabric
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: an InfiniBand link runs narrower or slower than it can
    action: Reseat or replace the cable, and check with iblinkinfo that the link comes back in full.
  ib.switch_lost:
    category: fabric
    role: cause
    severity: error
    hardware: true
    summary: an InfiniBand switch left the fabric
    action: Check the switch's power, its own log and its uplinks. The hosts behind it need no repair.
  ib.port_lost:
    category: fabric
    role: context
    severity: warning
    summary: a host's InfiniBand port left the fabric once
    action: Nothing needs doing if the host was restarted. Otherwise watch the link.
