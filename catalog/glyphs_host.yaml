# Processors, memory, PCIe and the host as a whole. Model-labelled; docs/catalog.md describes the keys.
glyphs:
  cpu.ierr:
    category: cpu
    role: symptom
    severity: fatal
    hardware: true
    stops_host: true
    summary: a processor signalled an internal or catastrophic error
    action: 'This is often only the end of another fault: look for a PCIe, memory or power error just before, here or on a host that lived longer. Collect the BMC''s crash dump before replacing a CPU.'
  cpu.mce.uncorrected:
    category: cpu
    role: symptom
    severity: fatal
    hardware: true
    stops_host: true
    summary: a processor raised a machine check that it could not correct
    action: Decode the bank and status with rasdaemon or mcelog, and look for a PCIe or memory error just before. Replace the CPU only if the same socket fails again.
  cpu.mce.corrected:
    category: cpu
    role: cause
    severity: warning
    hardware: true
    limit: 1000
    summary: a processor corrected a machine check
    action: No data was lost. If one socket keeps doing it, decode the records with rasdaemon and plan service.
  cpu.fault:
    category: cpu
    role: cause
    severity: error
    hardware: true
    summary: a processor had a bus, cache or protocol fault
    action: Drain the node and collect the BMC's crash dump. Update BIOS and microcode, and replace the CPU if it recurs.
  cpu.init_fail:
    category: cpu
    role: cause
    severity: error
    hardware: true
    summary: a processor failed its self-test or did not start
    action: Remove AC power and try again. If it still fails, have the CPU reseated or replaced.
  cpu.config:
    category: cpu
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: a processor is missing, mismatched or misconfigured
    action: Compare the CPUs and the BIOS settings with a healthy peer's.
  cpu.disabled:
    category: cpu
    role: symptom
    severity: warning
    hardware: true
    limit: 1
    summary: a processor was taken out of use
    action: Drain the node, and find the earlier error for that socket in the BMC's log.
  cpu.hbm:
    category: cpu
    role: cause
    severity: warning
    hardware: true
    limit: 10
    summary: a processor's own memory logged a diagnostic event
    action: Look the extended id up with the vendor. Cold-boot the node if the event is critical.
  cpu.link:
    category: cpu
    role: cause
    severity: warning
    hardware: true
    limit: 10
    summary: a link between sockets is degraded or in error
    action: Cold-boot the node. If the link stays degraded, have the CPUs reseated.
  cpu.throttled:
    category: cooling
    role: symptom
    severity: warning
    summary: a processor was slowed by a heat or power limit
    action: Check inlet temperature, fans and supplies. Short spells under full load are common.
  cpu.thermal_trip:
    category: cooling
    role: symptom
    severity: fatal
    hardware: true
    stops_host: true
    summary: a processor overheated and cut out
    action: Check coolant flow, fans and inlet temperature before powering on. If its neighbours tripped too, the fault is in the cooling that they share.
  mem.ce:
    category: host-memory
    role: cause
    severity: warning
    hardware: true
    limit: 1000
    summary: a host memory error was corrected
    action: No data was lost. If one DIMM keeps doing it, replace that DIMM at the next maintenance.
  mem.ce_limit:
    category: host-memory
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: corrected memory errors passed a limit, and later ones may go unlogged
    action: Reboot when the job ends so that the firmware can repair the DIMM. Replace it if errors return.
  mem.ue:
    category: host-memory
    role: cause
    severity: fatal
    hardware: true
    summary: host memory had an uncorrectable error
    action: Drain the node and replace the DIMM that the BMC's log names. Resume jobs from a checkpoint made before the error.
  mem.config:
    category: host-memory
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: memory is wrongly populated or failed training
    action: Compare the memory size with a peer's, and reseat the DIMM that is named.
  mem.degraded:
    category: host-memory
    role: cause
    severity: warning
    hardware: true
    limit: 3
    summary: a memory module or channel is weakening
    action: Reboot when the job ends, and replace the DIMM if it is flagged again.
  mem.diag:
    category: host-memory
    role: cause
    severity: warning
    hardware: true
    limit: 10
    summary: memory logged a coded diagnostic event
    action: Look the extended id up with the vendor.
  mem.disabled:
    category: host-memory
    role: symptom
    severity: warning
    hardware: true
    limit: 1
    summary: a memory module was mapped out or is missing
    action: The node has less memory than its peers. Reseat or replace the DIMM.
  mem.redundancy:
    category: host-memory
    role: symptom
    severity: warning
    hardware: true
    summary: memory mirroring or sparing is reduced
    action: Find the DIMM that failed over, and replace it at the next maintenance.
  mem.repair:
    category: host-memory
    role: context
    severity: info
    hardware: true
    summary: the firmware tried to repair a memory module
    action: Replace the DIMM if the repair failed or errors return.
  mem.thermal:
    category: cooling
    role: symptom
    severity: warning
    hardware: true
    limit: 10
    summary: a memory module is hot or throttled
    action: Check fans, air baffles and inlet temperature.
  pcie.ce:
    category: pcie
    role: cause
    severity: warning
    hardware: true
    limit: 1000
    summary: a PCIe error was corrected
    action: No data was lost. If one link keeps doing it, check its speed and width, and reseat the card or riser.
  pcie.ue:
    category: pcie
    role: cause
    severity: error
    hardware: true
    summary: a PCIe link had an uncorrected error
    action: Find the device at or below that address with lspci -tv, and drain the node. If it recurs, compare its firmware with healthy peers' and reseat it.
  pcie.fatal:
    category: pcie
    role: cause
    severity: fatal
    hardware: true
    summary: a PCIe link had a fatal error
    action: Find the device at or below that address with lspci -tv. On one host, power-cycle, then reseat or replace it; on many, roll back the firmware or driver that they share.
  pcie.dpc:
    category: pcie
    role: cause
    severity: error
    hardware: true
    summary: a PCIe port contained an error by cutting off what is below it
    action: Find the device below that port with lspci -tv. Drain and power-cycle the node, and reseat the device if it recurs.
  pcie.link_down:
    category: pcie
    role: cause
    severity: error
    hardware: true
    summary: a PCIe link was lost or never trained
    action: Unless a drive was pulled on purpose, drain and power-cycle the node, then reseat the card, riser or cable.
  pcie.timeout:
    category: pcie
    role: cause
    severity: error
    hardware: true
    summary: a PCIe transaction timed out
    action: A device stopped answering. Find it by its address, power-cycle the node, and compare its firmware with healthy peers'.
  pcie.serr:
    category: pcie
    role: cause
    severity: error
    hardware: true
    summary: a PCI device signalled a system error
    action: Find the device by its address or slot. Compare its firmware with healthy peers', and reseat it if this recurs.
  pcie.perr:
    category: pcie
    role: cause
    severity: error
    hardware: true
    summary: a PCI device saw a parity error
    action: Find the device by its address or slot, and reseat it. Replace it if this recurs.
  pcie.degraded:
    category: pcie
    role: cause
    severity: warning
    hardware: true
    limit: 5
    summary: a PCIe link runs narrower or slower than it should
    action: Compare LnkSta in lspci -vv with a peer's, under load. If it differs after a cold boot, reseat the card.
  pcie.slot:
    category: pcie
    role: cause
    severity: error
    hardware: true
    summary: a slot has a fault or was switched off
    action: Power the node off, and check the card's seating and power cables.
  pcie.unresponsive:
    category: pcie
    role: cause
    severity: warning
    summary: a PCIe device is listed but does not answer
    action: See what the device is, and look in the kernel log for errors at its address. It may just be powered off.
  device.health:
    category: unknown
    role: symptom
    severity: warning
    summary: a device's health changed for the worse
    action: Read the BMC's entries around this one for the reason.
  device.lost:
    category: unknown
    role: symptom
    severity: warning
    summary: the BMC cannot find or reach a device
    action: Check whether the OS still sees the device. If it does, restart the BMC; if not, power-cycle the node.
  hw.cable:
    category: unknown
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: a cable or interconnect is not connected
    action: Power the node off and reseat the cable that is named.
  hw.changed:
    category: unknown
    role: context
    severity: info
    summary: a part was added, removed or replaced
    action: If faults began afterwards, check that part first.
  hw.present:
    category: unknown
    role: context
    severity: info
    summary: the BMC noted that a part is present
    action: Nothing needs doing.
  hw.intrusion:
    category: unknown
    role: context
    severity: info
    summary: the chassis was opened
    action: If faults began afterwards, ask what was done inside.
  host.panic:
    category: unknown
    role: symptom
    severity: fatal
    stops_host: true
    summary: the kernel panicked
    action: Read the lines before it, and the BMC's log, for a hardware error. With none, keep the crash dump and compare kernel and drivers with hosts that stayed up.
  host.oops:
    category: unknown
    role: symptom
    severity: error
    summary: the kernel hit a bug
    action: Note the module at the top of the call trace, then drain and reboot the node. The same trace on many hosts is software; varied traces on one host suggest memory.
  host.lockup:
    category: unknown
    role: symptom
    severity: error
    summary: a processor was stuck in the kernel
    action: Note the module at the top of the call trace, and look for a device error just before. Reboot if it goes on.
  host.hung_task:
    category: unknown
    role: symptom
    severity: warning
    summary: a task was blocked in the kernel for minutes
    action: The call trace shows what it waits for, most often a file server, a disk or a GPU. Look for that one's errors.
  host.nmi:
    category: unknown
    role: symptom
    severity: error
    summary: a non-maskable interrupt was raised
    action: Look in the BMC's log for a PCIe or memory error at the same time, and ask whether someone sent it to force a dump.
  host.os_crash:
    category: unknown
    role: symptom
    severity: fatal
    stops_host: true
    summary: the operating system stopped abnormally
    action: Read the crash dump, pstore or serial console, and the BMC's entries just before.
  host.oom:
    category: host-oom
    role: cause
    severity: error
    hardware: false
    summary: the kernel killed a process for lack of memory
    action: Lower the job's use of host memory (data-loader workers, prefetching, checkpoint buffers), or raise its limit. This is no sign of bad hardware.
  host.critical_fault:
    category: unknown
    role: symptom
    severity: fatal
    hardware: true
    stops_host: true
    summary: the board had a critical fault and cut power
    action: Remove AC power and try again. If it recurs, send the vendor the BMC's service log; the text names the area.
  host.platform_error:
    category: unknown
    role: symptom
    severity: warning
    limit: 3
    summary: the firmware reported a platform error of unstated kind
    action: Fetch and decode the error record that the BMC attached, and read the entries around it.
  host.fatal_error:
    category: unknown
    role: symptom
    severity: error
    hardware: true
    summary: the firmware reported an uncorrected hardware error of unstated kind
    action: 'Read the BMC''s log for the same moment: it usually names the part.'
  host.corrected_error:
    category: unknown
    role: cause
    severity: warning
    hardware: true
    limit: 1000
    summary: the firmware reported a corrected hardware error
    action: No data was lost. If it keeps coming, read the BMC's log for the part.
  host.prev_boot_error:
    category: unknown
    role: symptom
    severity: warning
    hardware: true
    limit: 1
    summary: the firmware found hardware errors left from the previous boot
    action: The fault is earlier than this entry. Read the BMC's log from before the restart.
  host.boot_fail:
    category: unknown
    role: symptom
    severity: error
    summary: the firmware or the boot failed
    action: Look at the console for the code, and at the BMC's entries just before. Undo any recent firmware or hardware change.
  host.boot_warning:
    category: unknown
    role: symptom
    severity: warning
    summary: the firmware met a problem while booting
    action: If the host did not come up, look at its console and its boot order.
  host.boot:
    category: unknown
    role: context
    severity: info
    summary: a boot progressed or finished
    action: Nothing needs doing.
  host.kernel_start:
    category: unknown
    role: context
    severity: info
    summary: the kernel started
    action: If nobody asked for a restart, read the BMC's log for the minutes before.
  host.identity:
    category: unknown
    role: context
    severity: info
    summary: the host named a version of its software or firmware
    action: Nothing needs doing.
  host.os_shutdown:
    category: unknown
    role: context
    severity: info
    summary: the operating system stopped in an orderly way
    action: Nothing needs doing.
  host.power_on:
    category: unknown
    role: context
    severity: info
    summary: the host was powered on
    action: Nothing needs doing.
  host.power_off:
    category: unknown
    role: context
    severity: info
    summary: the host was powered off
    action: If nobody asked for it, look for a power or heat event just before.
  host.reset:
    category: unknown
    role: context
    severity: info
    summary: the host was reset or power-cycled
    action: If nobody asked for it, look for an error just before.
  watchdog.expired:
    category: unknown
    role: symptom
    severity: error
    summary: a watchdog timer ran out
    action: The host had stopped responding some time before. Read the end of its kernel log.
  watchdog.reset:
    category: unknown
    role: symptom
    severity: fatal
    stops_host: true
    summary: a watchdog reset the host or powered it off
    action: The host had stopped responding some time before. Read the end of its kernel log, and the BMC's earlier entries.
