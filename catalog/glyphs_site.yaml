# Power, cooling, network, storage, attestation, firmware and the logs themselves. Model-labelled; docs/catalog.md describes the keys.
glyphs:
  power.input_lost:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: a power supply lost its feed
    action: If other hosts lost it at the same moment, check the PDU, breaker or busway that they share. If not, check this supply's cord.
  power.psu_fail:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: a power supply failed
    action: Check its feed, then replace it. Until then the node may throttle or have no spare supply.
  power.psu_predict:
    category: power
    role: cause
    severity: warning
    hardware: true
    limit: 3
    summary: a power supply is expected to fail
    action: Replace it at the next maintenance.
  power.psu_config:
    category: power
    role: cause
    severity: warning
    hardware: true
    summary: power supplies are mismatched, unsupported or removed
    action: Fit supplies of one model, rating and firmware.
  power.psu_comm:
    category: power
    role: context
    severity: warning
    summary: the BMC cannot talk to a power supply
    action: Reseat the supply, and restart the BMC if that does not help.
  power.redundancy:
    category: power
    role: symptom
    severity: warning
    hardware: true
    summary: spare power capacity is reduced or gone
    action: Find the supply or feed that dropped out. One more failure will stop the node.
  power.fault:
    category: power
    role: cause
    severity: fatal
    hardware: true
    stops_host: true
    summary: the board lost a power rail or would not power on
    action: Remove AC power and try again. If it recurs, have the board that is named replaced.
  power.vr:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: a voltage regulator failed
    action: Drain the node and have the board replaced.
  power.voltage:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: a voltage is outside its critical limits
    action: Drain the node. An input voltage points to the feed; a board's rail, to the board or a supply.
  power.current:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: a current is outside its critical limits
    action: Check that the load is shared between the supplies, and lower the power cap until it is.
  power.warning:
    category: power
    role: cause
    severity: warning
    summary: a voltage or current is near its limit
    action: Compare the reading with peers on the same feed.
  power.limit:
    category: power
    role: symptom
    severity: warning
    summary: power draw is outside a limit or budget
    action: Check that every supply is working, and that the cap suits the workload.
  power.brake:
    category: power
    role: symptom
    severity: warning
    hardware: true
    limit: 3
    summary: the hardware power brake slowed the GPUs
    action: Look for a supply or feed that dropped out just before.
  power.breaker:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: a circuit breaker tripped or is faulty
    action: Have facilities find the overload or short before they reset it.
  cooling.leak:
    category: cooling
    role: cause
    severity: fatal
    hardware: true
    summary: a coolant leak was detected
    action: 'Call facilities now: power off the hosts at and below the leak, and close the loop''s valves. Drain every host on that loop.'
  cooling.fault:
    category: cooling
    role: cause
    severity: error
    hardware: true
    summary: a pump, or coolant flow or pressure, failed
    action: Check the CDU, pumps and valves, and drain the hosts on that loop before they overheat.
  cooling.warning:
    category: cooling
    role: cause
    severity: warning
    hardware: true
    limit: 5
    summary: coolant flow, level or pressure is near its limit
    action: Check the CDU, its filter and the coolant level.
  cooling.leak_sensor:
    category: cooling
    role: context
    severity: warning
    hardware: true
    summary: a leak detector is faulty
    action: Inspect it by eye and replace it. Until then a leak would go unseen.
  fan.fault:
    category: cooling
    role: cause
    severity: error
    hardware: true
    summary: a fan failed or is missing
    action: Replace the fan, and watch the node's temperatures until then.
  fan.warning:
    category: cooling
    role: cause
    severity: warning
    hardware: true
    limit: 10
    summary: a fan's speed is near its limit
    action: Compare it with the other fans, and replace it if it keeps drifting.
  fan.redundancy:
    category: cooling
    role: symptom
    severity: warning
    hardware: true
    summary: spare fan capacity is reduced or gone
    action: Find the fan that failed and replace it.
  thermal.high:
    category: cooling
    role: symptom
    severity: error
    hardware: true
    summary: a temperature passed its critical limit
    action: Check fans, coolant flow and inlet temperature. If its neighbours are hot too, the fault is in the cooling that they share.
  thermal.warning:
    category: cooling
    role: symptom
    severity: warning
    limit: 20
    summary: a temperature passed its warning limit
    action: Compare it with its neighbours', and check airflow or coolant flow.
  thermal.range:
    category: cooling
    role: symptom
    severity: error
    hardware: true
    summary: a temperature sensor is in a critical state
    action: Read the sensor. If the value is plausible, check the cooling; if not, restart the BMC.
  thermal.low:
    category: cooling
    role: context
    severity: warning
    summary: a temperature is under its limit
    action: This is most often a failed reading. If it is real, check for condensation.
  thermal.shutdown:
    category: cooling
    role: symptom
    severity: fatal
    hardware: true
    stops_host: true
    summary: the host shut down for heat
    action: Restore cooling before powering on, and check whether its neighbours are hot too.
  sensor.threshold:
    category: unknown
    role: symptom
    severity: warning
    summary: a sensor crossed a limit
    action: See what the sensor measures, and compare its reading with a peer's.
  sensor.unreadable:
    category: unknown
    role: context
    severity: info
    summary: the BMC could not read a sensor
    action: This is normal while the part is off. If it lasts, restart the BMC.
  net.link_down:
    category: fabric
    role: cause
    severity: warning
    limit: 4
    summary: a network link went down or is degraded
    action: If the port is in use, check its cable and the switch. Many hosts at once point to the switch.
  net.link_flap:
    category: fabric
    role: cause
    severity: warning
    hardware: true
    limit: 2
    summary: a network link is bouncing
    action: Clean, reseat or replace the cable and its transceivers.
  net.nic_fault:
    category: fabric
    role: cause
    severity: error
    summary: a network adapter or its firmware failed
    action: Drain and power-cycle the node. On many hosts, suspect the adapter's firmware or driver; on one, the adapter.
  net.nic_power:
    category: power
    role: cause
    severity: warning
    summary: a network adapter says that its slot gives too little power
    action: Some boards report this wrongly at every boot. If ports stay down, move the card to a slot that gives more.
  net.nic_thermal:
    category: fabric
    role: cause
    severity: error
    hardware: true
    summary: a network adapter or transceiver is too hot
    action: Check the airflow over the card, and replace the transceiver if it alone is hot.
  net.cable:
    category: fabric
    role: cause
    severity: warning
    hardware: true
    limit: 3
    summary: a network cable or transceiver is faulty
    action: Reseat or replace it.
  net.tx_timeout:
    category: fabric
    role: symptom
    severity: warning
    limit: 3
    summary: a network adapter stopped sending
    action: Look for an adapter or PCIe error just before, and for a storm of pause frames at the switch.
  ib.link_down:
    category: fabric
    role: cause
    severity: warning
    hardware: true
    limit: 2
    summary: an InfiniBand or RDMA link went down
    action: Drain the node, and read the port's counters with mlxlink. Clean, reseat or replace the cable. Many hosts at once point to a switch.
  disk.fault:
    category: storage
    role: cause
    severity: error
    hardware: true
    summary: a drive failed or stopped answering
    action: Read its SMART log, copy off what is needed, and replace it.
  disk.io_error:
    category: storage
    role: cause
    severity: error
    summary: a read or write of a drive failed
    action: Read the drive's SMART log, and look for a controller or link error just before.
  disk.warning:
    category: storage
    role: cause
    severity: warning
    limit: 10
    summary: a drive timed out or is expected to fail
    action: Read its SMART log, and compare its firmware with healthy peers'.
  fs.error:
    category: storage
    role: symptom
    severity: error
    summary: a file system found damage or shut itself down
    action: Look for a drive error just before. Drain the node, and check the file system before it is mounted again.
  fs.evicted:
    category: storage
    role: symptom
    severity: error
    summary: a file server evicted this client
    action: Writes in flight were lost, so verify recent checkpoints. On one host check its network; on many, the server.
  fs.server_lost:
    category: storage
    role: symptom
    severity: warning
    limit: 20
    summary: a file server is not answering
    action: On one host check its network; on many, the server.
  trust.attestation:
    category: attestation
    role: cause
    severity: error
    summary: a host or device failed attestation
    action: See what firmware, kernel or policy changed just before. If the change was intended, update the reference values and pause the roll-out until then; if not, isolate the host.
  trust.fw_integrity:
    category: attestation
    role: cause
    severity: error
    summary: a firmware image was found invalid, or was recovered
    action: Flash a known good image. If no update was under way, tell your security team.
  trust.secure_boot:
    category: attestation
    role: cause
    severity: error
    summary: Secure Boot refused an image or a module
    action: Sign it with an enrolled key or roll it back, and check whether the key databases changed.
  trust.tpm:
    category: attestation
    role: cause
    severity: error
    summary: the TPM is not working
    action: Remove AC power and try again, and check the TPM's BIOS settings and firmware.
  trust.ima:
    category: attestation
    role: cause
    severity: error
    summary: a file failed its integrity check
    action: Compare the file with its package. If an update changed it, update the policy; if not, isolate the host.
  trust.pcr_changed:
    category: attestation
    role: cause
    severity: warning
    summary: a boot measurement or the boot policy changed
    action: Match it to a firmware, kernel or settings change, and update the reference values.
  fw.update_start:
    category: unknown
    role: context
    severity: info
    summary: a firmware update began
    action: Nothing needs doing.
  fw.pending:
    category: unknown
    role: context
    severity: info
    summary: new firmware is staged but not yet running
    action: It takes effect at the next reset or power cycle.
  fw.updated:
    category: unknown
    role: context
    severity: info
    summary: firmware was changed
    action: If faults began afterwards, compare with hosts that still run the old version.
  fw.update_fail:
    category: unknown
    role: cause
    severity: warning
    summary: a firmware update did not complete
    action: Check which version is running, then try again.
  fw.mismatch:
    category: unknown
    role: cause
    severity: warning
    summary: a firmware or hardware version is incompatible
    action: Bring the node to one supported set of versions.
  fw.me:
    category: unknown
    role: symptom
    severity: warning
    summary: the management engine reported a problem
    action: Remove AC power and try again. Update the BIOS if it recurs.
  bmc.reset:
    category: unknown
    role: context
    severity: info
    summary: the BMC restarted
    action: Its log may have a gap here.
  bmc.clock:
    category: unknown
    role: context
    severity: info
    summary: the BMC's clock was set
    action: Times before and after this entry may not be comparable.
  bmc.notice:
    category: unknown
    role: context
    severity: info
    summary: the BMC logged a login, a setting or its own network's state
    action: Nothing needs doing.
  log.cleared:
    category: unknown
    role: context
    severity: info
    summary: the event log was cleared
    action: Earlier history is gone, so silence before this proves nothing.
  log.full:
    category: unknown
    role: context
    severity: info
    summary: the event log is full, nearly full or switched off
    action: Save and clear it. Silence after this proves nothing.
  log.dropped:
    category: unknown
    role: context
    severity: info
    summary: the logger dropped messages
    action: Counts around this time are too low, and the first error may be missing.
  generic:
    category: unknown
    role: context
    severity: info
    summary: the BMC logged an entry whose meaning is in its arguments or its neighbours
    action: Read its text, and the entries next to it.
