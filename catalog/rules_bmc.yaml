# A BMC's entries, as "sensor | text". Rules `from: bmc` win over the entry's id; `bmc-last` ones are tried when nothing else knows it.
rules:
  - glyph: gpu.sxid
    from: bmc
    decode: sxid
    words: sxid
    pattern: '\bSXID (?P<number>\d+)'
    match: 'NVSwitch_2 Driver Event Message: [264][00] SXID 20009 Non-fatal; Link 16'
    no_match: 'GPU_SXM_1: [1][00] XID 62'
    source: captured NVIDIA HGX logs

  - glyph: gpu.xid
    from: bmc
    decode: xid
    words: xid
    pattern: '\bXID (?P<number>\d+)'
    match: 'GPU_SXM_1 Driver Event Message: [1][00] XID 62 badf5723'
    no_match: 'NVSwitch_2: [264][00] SXID 20009'
    source: captured NVIDIA HGX logs

  - glyph: gpu.hot
    from: bmc
    words: throttlereasons
    pattern: 'ThrottleReasons\.\w*Thermal'
    match: GPU_SXM_1 ThrottleReasons.HWThermalSlowdown
    no_match: ThrottleReasons.SWPowerCap
    source: captured NVIDIA HGX logs

  - glyph: power.brake
    from: bmc
    words: throttlereasons
    pattern: 'ThrottleReasons\.\w*Brake'
    match: GPU_SXM_1 ThrottleReasons.HWPowerBrakeSlowdown
    no_match: ThrottleReasons.SWPowerCap
    source: captured NVIDIA HGX logs

  - glyph: gpu.throttle
    from: bmc
    words: throttlereason|throttlereasons
    pattern: 'ThrottleReason'
    match: GPU_SXM_1 ThrottleReasons.SWPowerCap
    no_match: CPU 1 is throttled.
    source: captured NVIDIA HGX logs

  - glyph: gpu.mgmt
    from: bmc
    words: smbpbi
    pattern: 'SMBPBI.*Failover'
    match: 'HMC SMBPBI: Failover to Redundant Interface'
    no_match: SMBPBI server is online.
    source: captured NVIDIA HGX logs

  - glyph: fw.mismatch
    from: bmc
    words: strap mismatch
    pattern: 'STRAP_MISMATCH'
    match: 'CPU_0 Firmware: EC_STRAP_MISMATCH'
    no_match: 'CPU_0 Firmware: updated'
    source: captured NVIDIA HGX logs

  - glyph: trust.fw_integrity
    from: bmc
    words: recovery mode firmware
    pattern: 'Firmware has detected .*Recovery Mode'
    match: GPU_1 Firmware has detected 'Recovery Mode'
    no_match: GPU_1 Firmware has corrected 'Recovery Mode'
    source: captured NVIDIA HGX logs

  - glyph: sensor.unreadable
    from: bmc
    words: sensorreaderror|present|reading
    pattern: 'SensorReadError|Temp\b.* is not present|Reading=-\d{4}'
    match: NVSwitch Temp, 1 is not present
    no_match: GPU 3 is not present
    source: captured Cray, NVIDIA and Supermicro logs

  - glyph: thermal.high
    from: bmc
    words: fault temperature detected
    pattern: 'Temperature resource has detected a (?:fatal|critical) fault'
    match: ECB Temperature resource has detected a fatal fault
    no_match: faults have been cleared for ECB Temperature
    source: captured Cray, NVIDIA and Supermicro logs

  - glyph: power.fault
    from: bmc
    words: fault power|voltage detected
    pattern: '(?:Power|Voltage) resource has detected a (?:fatal|critical) fault'
    match: gpu0 Power resource has detected a fatal fault
    no_match: faults have been cleared for gpu0 Power
    source: captured Cray, NVIDIA and Supermicro logs

  - glyph: host.power_on
    from: bmc
    words: power state changed on
    pattern: 'power state of .* changed to (?:type )?On'
    match: power state of Node0 has changed to type On.
    no_match: power state of Node0 has changed to type Off.
    source: captured Cray, NVIDIA and Supermicro logs

  - glyph: host.power_on
    from: bmc
    words: restored|turned|applied|powered server|host|system
    pattern: '(?i)^(?:the )?(?:server power restored|(?:host|system|server) (?:power )?(?:has been|is|was) (?:turned|powered) on)'
    match: Host Power has been turned on.
    no_match: Host Power has been turned off.
    source: Lenovo's event registry; HPE's wording is unverified

  - glyph: host.power_off
    from: bmc
    words: power state changed off
    pattern: 'power state of .* changed to (?:type )?Off'
    match: power state of Node0 has changed to type Off.
    no_match: power state of Node0 has changed to type On.
    source: captured Cray, NVIDIA and Supermicro logs

  - glyph: bmc.notice
    from: bmc
    words: lan|logged|password
    pattern: '(?:Dedicated|Shared?) LAN Link|^LAN: Ethernet|(?i:logged (?:in using|off)|Invalid Username or Password)'
    match: '[LAN-0006] Dedicated LAN Link Down'
    no_match: NIC in Slot 1 Port 1 link is down
    source: captured Cray, NVIDIA and Supermicro logs

  - glyph: net.link_down
    from: bmc
    words: connectivity link failure
    pattern: 'status changed to Link Failure'
    match: Connectivity status changed to Link Failure for adapter in slot 21
    no_match: Connectivity status changed to OK
    source: captured HPE logs

  - glyph: gpu.lost
    from: bmc
    words: missing|lost|present|absent|detected|fallen|dropped|responding|found
    pattern: '(?i)\b(?:HGX_)?GPU[\w-]*(?: (?:card|module|in|at|on|slot|bus|device|function|#?\d[\w:.]*|\([^)]*\)))*:? (?:is |was |has |has been )?(?:missing|lost|absent|(?:not|no longer) (?:present|detected|found|responding)|(?:fallen|dropped) off)|(?:missing|lost|communication (?:lost )?with) GPU.*(?:lost|from)|GPU\w* has detected errors of type .(?:\w+ )?(?:missing|not present|not detected)'
    match: GPU 3 in slot 5 is not present
    no_match: GPU 3 power redundancy is lost
    source: unverified

  - glyph: cooling.leak
    from: bmc-last
    cleared: true
    words: leak|leakage no|not
    pattern: '(?i)\bno (?:\w+ )?leak|leak\w* (?:is |was )?(?:not|no longer) detected'
    match: No coolant leak detected
    no_match: Coolant leak detected
    source: unverified

  - glyph: cpu.ierr
    from: bmc-last
    words: ierr|caterr
    pattern: '(?i)\b(?:IERR|CATERR)\b'
    match: CPU 1 has an internal error (IERR).
    no_match: CPU 1 is present.
    source: unverified

  - glyph: cpu.mce.uncorrected
    from: bmc-last
    words: machine check uncorrectable
    pattern: '(?i)uncorrectable machine check'
    match: Uncorrectable Machine Check Exception (Processor 1)
    no_match: Correctable Machine Check Exception
    source: unverified

  - glyph: cpu.thermal_trip
    from: bmc-last
    words: trip|thermtrip
    pattern: '(?i)(?:CPU|processor).*therm(?:al )?trip'
    match: CPU 2 Thermal Trip
    no_match: CPU 2 thermal sensor is present
    source: unverified

  - glyph: mem.ue
    from: bmc-last
    words: uncorrectable|multi ecc|memory
    pattern: '(?i)uncorrectable (?:ECC|memory error)|multi-bit memory error'
    match: Uncorrectable ECC @DIMMB1
    no_match: Correctable ECC @DIMMB1
    source: unverified

  - glyph: mem.ce
    from: bmc-last
    words: correctable ecc|memory
    pattern: '(?i)\bcorrectable (?:memory )?(?:ECC|memory error)'
    match: '[ OEM ] Correctable ECC @DIMMB1'
    no_match: Uncorrectable ECC @DIMMB1
    source: unverified

  - glyph: pcie.ue
    from: bmc-last
    words: uncorrectable|non pci|pcie|bus
    pattern: '(?i)uncorrectable (?:PCI(?:e| Express)?|bus) error|(?:PCIe?|bus) (?:uncorrectable|non-fatal) error'
    match: Uncorrectable PCI Express Error Detected. Slot 3
    no_match: Correctable PCI Express Error
    source: unverified

  - glyph: pcie.fatal
    from: bmc-last
    words: fatal pci|pcie|bus
    pattern: '(?i)(?:^|[^-])\bfatal (?:(?:bus|PCIe?) error|error .*\bat bus \d)|(?:PCIe?|bus) fatal (?:\w+ )*error'
    match: PCIe Fatal Error on slot 3
    no_match: Non-fatal PCIe error on slot 3
    source: unverified

  - glyph: cooling.leak
    from: bmc-last
    words: leak|leakage
    pattern: '(?i)\bleak(?:age)? (?:is |was |has been )?detected'
    match: Coolant leak detected in tray 4
    no_match: Leak detector 2 is present
    source: unverified

  - glyph: power.input_lost
    from: bmc-last
    words: input|ac lost|loss
    pattern: '(?i)power input for power supply \S+ is lost|(?:supply|PSU?\d*) .*(?:input|AC) (?:power )?los[st]'
    match: The power input for power supply 2 is lost.
    no_match: Input power for power supply 2 is restored.
    source: unverified

  - glyph: hw.intrusion
    from: bmc-last
    words: intrusion|chassis
    pattern: '(?i)intrusion|chassis is open'
    match: Intrusion Alert Detection
    no_match: The chassis is closed
    source: unverified

  - glyph: hw.present
    from: bmc-last
    words: supply installed|present
    pattern: '(?i)Power Supply (?:Installed|\d+ is present)'
    match: PS1 Status, Power Supply Installed
    no_match: Power Supply 1 is absent
    source: unverified

  - glyph: bmc.reset
    from: bmc-last
    words: bmc reset
    pattern: '^BMC reset'
    match: BMC reset due to Power On Reset
    no_match: Unable to start BMC reset
    source: unverified
