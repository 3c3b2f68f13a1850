# GPUs, NVLink and NVSwitch. Model-labelled; docs/catalog.md describes the keys.
glyphs:
  gpu.off_bus:
    category: gpu-off-bus
    role: cause
    severity: fatal
    hardware: true
    summary: a GPU fell off the PCIe bus
    action: Drain the node and power-cycle it; a GPU reset will not do. If the same GPU drops again, check its power, seating and riser, then return it with an nvidia-bug-report.log.
  gpu.lost:
    category: gpu-off-bus
    role: cause
    severity: error
    hardware: true
    summary: the BMC lost sight of a GPU
    action: Drain the node, and compare lspci and nvidia-smi with a healthy peer. Power-cycle it, and have the GPU reseated or replaced if it stays missing.
  gpu.unresponsive:
    category: gpu-off-bus
    role: cause
    severity: error
    summary: a GPU is listed on the PCIe bus but does not answer
    action: Look in the kernel log for Xid 79 or PCIe errors at that address, then drain and power-cycle the node. A GPU that was powered off on purpose looks the same.
  gpu.unreachable:
    category: gpu-off-bus
    role: cause
    severity: error
    hardware: true
    summary: the driver cannot reach a GPU
    action: Drain the node and power-cycle it. The kernel log tells when the GPU was lost, as Xid 79 or a PCIe error. If it is lost again, have it reseated or replaced.
  gpu.unlisted:
    category: gpu-off-bus
    role: cause
    severity: error
    summary: nvidia-smi lists fewer GPUs than are attached
    action: Unless some were chosen with -i, compare lspci with a healthy peer's and read the kernel log, then drain and power-cycle the node.
  gpu.absent:
    category: gpu-off-bus
    role: cause
    severity: error
    summary: a GPU that the host's peers have is missing from lspci
    action: Check that the host is meant to have it. If so, drain and power-cycle the node, and have the GPU and its riser reseated if it stays missing.
  gpu.present:
    category: unknown
    role: context
    severity: info
    summary: a GPU answers on the PCIe bus
    action: Nothing needs doing.
  gpu.identity:
    category: unknown
    role: context
    severity: info
    summary: the driver named a GPU
    action: Nothing needs doing.
  gpu.notice:
    category: unknown
    role: context
    severity: info
    summary: a GPU or NVSwitch logged a harmless notice
    action: Nothing needs doing.
  gpu.init_fail:
    category: gpu-firmware
    role: cause
    severity: error
    summary: the driver could not start a GPU
    action: Power-cycle the node. If it fails again on one node, suspect that GPU; if on many, the driver, VBIOS or BIOS that they share.
  gpu.no_driver:
    category: gpu-firmware
    role: symptom
    severity: error
    summary: nvidia-smi found no driver or no GPU
    action: Check with lsmod that the nvidia module is loaded and with lspci that the GPUs are there. After a kernel upgrade, rebuild the module; otherwise read the kernel log for NVRM lines.
  gpu.unreadable:
    category: gpu-firmware
    role: symptom
    severity: error
    summary: nvidia-smi cannot read a GPU's state
    action: Drain the node and look in the kernel log for an Xid on that GPU, often 119 or 120. Reset the GPU or power-cycle.
  gpu.needs_reset:
    category: gpu-firmware
    role: symptom
    severity: error
    summary: a GPU waits for a reset or a reboot
    action: Drain the node and do what the line names. The cause is the last Xid of that GPU in the kernel log.
  gpu.inforom:
    category: gpu-firmware
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: a GPU's infoROM is corrupt
    action: The GPU may still work, but its record of memory repairs is in doubt. Ask the vendor to restore it or to replace the GPU.
  gpu.narrow_link:
    category: pcie
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: a GPU's PCIe link runs with fewer lanes than it has
    action: Copies to and from this GPU are slow. Cold-boot the node; if the link is still narrow, have the GPU and its riser reseated.
  gpu.driver_mismatch:
    category: gpu-firmware
    role: cause
    severity: error
    hardware: false
    summary: the GPU's kernel module and user libraries are of different versions
    action: Reload the module or reboot after a driver upgrade, and check that containers do not bring their own driver libraries.
  gpu.fw_timeout:
    category: gpu-firmware
    role: cause
    severity: error
    summary: a GPU's firmware stopped answering the driver
    action: Drain the node, then reset the GPU or power-cycle. If it recurs on many nodes, change the driver version; if on one GPU, return it.
  gpu.fw_fault:
    category: gpu-firmware
    role: cause
    severity: error
    summary: a controller inside a GPU halted or faulted
    action: Drain the node and reset the GPU. If it recurs, compare driver and VBIOS with healthy peers, and run the vendor's diagnostics.
  gpu.hang:
    category: gpu-firmware
    role: cause
    severity: error
    summary: work on a GPU stopped making progress
    action: Reset the GPU and rerun the job elsewhere. A hang that follows the job is the program's or the driver's; one that stays with the GPU is hardware.
  gpu.engine_fault:
    category: gpu-firmware
    role: cause
    severity: error
    summary: a command, copy, video or display engine of a GPU faulted
    action: Restart the job. If one GPU does this under different jobs, drain the node and run the vendor's diagnostics.
  gpu.xid:
    category: gpu-firmware
    role: cause
    severity: error
    summary: the GPU driver reported an error of a rare or unknown kind
    action: Save an nvidia-bug-report.log and look the number up for your driver version. Drain the node if jobs fail on it.
  gpu.xid_minor:
    category: gpu-firmware
    role: symptom
    severity: warning
    summary: the GPU driver reported an error that needs no action by itself
    action: Look for another Xid on the same GPU. Report it to NVIDIA only if it keeps coming.
  gpu.cleanup:
    category: unknown
    role: symptom
    severity: warning
    summary: the driver tore down a job's GPU channels after an earlier error or a kill
    action: Look for an earlier Xid on the same GPU. With none, the job was most likely killed.
  gpu.recovery:
    category: gpu-firmware
    role: symptom
    severity: warning
    summary: the driver asks for a recovery action on a GPU
    action: Do what the line names (reset, drain or reboot). The cause is the Xid before it.
  gpu.reset:
    category: gpu-firmware
    role: symptom
    severity: warning
    summary: the driver reset a GPU
    action: Find the error just before the reset. Jobs on that GPU have lost their memory and must restart.
  gpu.app_fault:
    category: application
    role: cause
    severity: error
    hardware: false
    summary: a program did something illegal on a GPU
    action: Rerun it under compute-sanitizer. Suspect hardware only if different jobs fail on the same GPU at the same GPC and TPC.
  gpu.page_fault:
    category: application
    role: cause
    severity: error
    hardware: false
    summary: a program used a GPU address that is not mapped
    action: Rerun it with CUDA_LAUNCH_BLOCKING=1 or under compute-sanitizer. Suspect hardware only if different jobs fail on the same GPU.
  gpu.channel_reset:
    category: application
    role: symptom
    severity: error
    hardware: false
    summary: the driver stopped a program after its own fault on a GPU
    action: Debug the program; the GPU is still usable. An Xid 13 or 31 just before tells more.
  gpu.fault:
    category: gpu-firmware
    role: cause
    severity: error
    summary: the BMC reports that a GPU is not working
    action: Drain the node, read its kernel log for an Xid, and power-cycle it. Run the vendor's diagnostics before it returns.
  gpu.degraded:
    category: gpu-firmware
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: a part of a GPU board is worn out or failing
    action: Run the vendor's diagnostics when the job ends, and plan a replacement.
  gpu.mgmt:
    category: gpu-firmware
    role: context
    severity: warning
    summary: the BMC's path to the GPUs changed or was lost
    action: Check that the BMC still reads GPU temperatures, and restart it if not.
  gpu.ecc:
    category: gpu-memory
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: memory errors have lowered a GPU's health
    action: Read nvidia-smi -q -d ECC,ROW_REMAPPER. Drain the node if it shows uncorrectable errors or a remap that is pending or failed.
  gpu.mem.ce:
    category: gpu-memory
    role: cause
    severity: warning
    hardware: true
    limit: 1000
    summary: a GPU corrected memory errors
    action: No data was lost. If the count keeps rising, run a memory test when the job ends.
  gpu.mem.ce_rate:
    category: gpu-memory
    role: cause
    severity: warning
    hardware: true
    limit: 2
    summary: a GPU corrects memory errors at a high rate
    action: No data was lost yet. Run dcgmi diag -r 3 when the job ends, and watch for uncorrectable errors.
  gpu.mem.ue:
    category: gpu-memory
    role: cause
    severity: error
    hardware: true
    summary: a GPU had an uncorrectable memory error
    action: Drain the node and reset the GPU so that the bad row is retired, then resume from a checkpoint. Replace the GPU if retirement fails or errors return.
  gpu.mem.contained:
    category: gpu-memory
    role: cause
    severity: error
    hardware: true
    summary: an uncorrectable GPU memory error was confined to one program
    action: Restart that job; others on the GPU are unharmed. Reset the GPU when it is idle so that the row is remapped.
  gpu.mem.uncontained:
    category: gpu-memory
    role: cause
    severity: fatal
    hardware: true
    summary: an uncorrectable GPU memory error was not confined
    action: Stop every job on the GPU and distrust what they wrote since. Reset the GPU, and replace it if this recurs.
  gpu.mem.remap_pending:
    category: gpu-memory
    role: symptom
    severity: warning
    hardware: true
    limit: 8
    summary: a GPU marked a part of itself for retirement
    action: Reset the GPU when it is idle so that the retirement takes effect.
  gpu.mem.repair_due:
    category: gpu-memory
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: a GPU has bad memory that stays in use until it is reset
    action: Drain the node and reset the GPU, then check that nvidia-smi -q -d ROW_REMAPPER,PAGE_RETIREMENT shows nothing pending.
  gpu.mem.worn:
    category: gpu-memory
    role: cause
    severity: error
    hardware: true
    summary: a GPU's SRAM has had more uncorrectable errors than its maker allows
    action: Drain the node and return the GPU with an nvidia-bug-report.log.
  gpu.mem.remap_fail:
    category: gpu-memory
    role: cause
    severity: error
    hardware: true
    summary: a GPU could not retire a bad part of itself
    action: Drain the node and reset the GPU. If nvidia-smi -q -d ROW_REMAPPER shows a failure, return the GPU.
  gpu.mem.fault:
    category: gpu-memory
    role: cause
    severity: error
    hardware: true
    summary: a GPU's memory subsystem failed
    action: Drain and power-cycle the node, then run the vendor's memory diagnostics.
  gpu.ras:
    category: gpu-memory
    role: symptom
    severity: error
    hardware: true
    summary: a GPU reported an uncorrectable hardware error
    action: The lines after it name the block. Drain the node, let the driver reset the GPU, and read amd-smi metric --ecc. Replace the GPU if it recurs.
  gpu.hot:
    category: gpu-thermal
    role: symptom
    severity: warning
    hardware: true
    limit: 20
    summary: a GPU or NVSwitch is running hot
    action: Compare its temperature with its neighbours'. One hot GPU points to its heat sink or cold plate; all of them, to air or coolant.
  gpu.thermal:
    category: gpu-thermal
    role: symptom
    severity: error
    hardware: true
    summary: a GPU or NVSwitch passed its critical temperature
    action: Drain the node. Check fans or coolant flow, and the heat sink or cold plate of that device.
  gpu.thermal_slowdown:
    category: gpu-thermal
    role: cause
    severity: error
    hardware: true
    summary: a GPU is so hot that its hardware cut its clocks
    action: Drain the node, since this GPU holds back the whole job. One hot GPU points to its heat sink or cold plate; all of them, to fans, air or coolant.
  gpu.slowdown:
    category: gpu-thermal
    role: symptom
    severity: warning
    hardware: true
    limit: 1
    summary: a GPU's hardware cut its clocks, for heat or for power
    action: Run nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER under load to see which, and whether it lasts.
  gpu.power_brake:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: the system's power brake is holding a GPU's clocks down
    action: Drain the node, and look in the BMC's log for a supply or feed that dropped out. If all are sound, remove AC power to clear the brake.
  gpu.throttle:
    category: unknown
    role: context
    severity: info
    summary: a GPU's clocks were held down by its power cap or by software
    action: This is normal under load. Look further only if one GPU is slower than its peers.
  gpu.power:
    category: power
    role: cause
    severity: warning
    hardware: true
    limit: 5
    summary: a GPU cannot keep to its power limit
    action: Check the supplies and the power cap, and compare the GPU's draw with its peers'.
  gpu.power_cable:
    category: power
    role: cause
    severity: error
    hardware: true
    summary: a GPU lacks auxiliary power
    action: Power the node off and reseat the GPU's power cables.
  gpu.sxid:
    category: nvlink
    role: cause
    severity: warning
    limit: 5
    summary: an NVSwitch reported an error that may or may not be fatal
    action: Read the word Fatal or Non-fatal in the line. If it is Fatal, drain the node and reset its GPUs and switches.
  nvswitch.fatal:
    category: nvlink
    role: cause
    severity: error
    hardware: true
    summary: an NVSwitch had a fatal error
    action: Drain the node, reset all its GPUs and switches or reboot, and restart Fabric Manager. If the same link fails again, have the baseboard serviced.
  nvswitch.nonfatal:
    category: nvlink
    role: cause
    severity: warning
    hardware: true
    limit: 100
    summary: an NVSwitch had an error that it survived
    action: Watch for repeats on the same link, and run an all-reduce test if there are any.
  nvlink.error:
    category: nvlink
    role: cause
    severity: error
    hardware: true
    summary: a link between GPUs failed
    action: Drain the node and reset its GPUs. If the same link fails again, have the GPU or tray reseated or replaced. Check first that the GPU at the other end did not fail.
  nvlink.nonfatal:
    category: nvlink
    role: cause
    severity: warning
    limit: 100
    summary: a link between GPUs had an error that it survived
    action: Follow any Xid 154 that comes with it, and watch the link's error counters.
  nvlink.inactive:
    category: nvlink
    role: cause
    severity: error
    hardware: true
    summary: a GPU has NVLinks that are down
    action: Drain the node, reset its GPUs and switches or reboot, and check nvidia-smi nvlink -s. If the same links stay down, have the GPU or baseboard serviced.
  nvlink.many_errors:
    category: nvlink
    role: cause
    severity: warning
    hardware: true
    limit: 1
    summary: an NVLink has counted many errors, or failed to recover
    action: Read nvidia-smi nvlink -e before and after an all-reduce test. If the counts rise, drain the node and have the GPU or tray reseated.
  nvlink.degraded:
    category: nvlink
    role: cause
    severity: error
    hardware: true
    summary: the NVLink fabric runs without some of its links, GPUs or switches
    action: Drain the node, and read Fabric Manager's log for the part that was left out. Power-cycle, and have that part serviced if it is left out again.
  nvlink.unregistered:
    category: nvlink
    role: symptom
    severity: error
    summary: a GPU has not joined the NVLink fabric
    action: Unless the node has only just booted, check that nvidia-fabricmanager runs, and read its log. Then reset the GPUs and restart it.
  nvlink.manager_error:
    category: nvlink
    role: symptom
    severity: warning
    summary: Fabric Manager logged an error of a kind that no rule knows
    action: Read the lines around it in /var/log/fabricmanager.log, and check nvidia-smi nvlink -s.
  nvlink.manager_mismatch:
    category: nvlink
    role: cause
    severity: error
    hardware: false
    summary: Fabric Manager and the GPU driver are of different versions
    action: Install the Fabric Manager package of exactly the driver's version, restart it, and pin the two together.
  nvlink.manager_failed:
    category: nvlink
    role: symptom
    severity: error
    summary: Fabric Manager could not set up the NVSwitch fabric
    action: Read /var/log/fabricmanager.log, and check that lspci shows every GPU and NVSwitch. CUDA cannot start until the service runs.
