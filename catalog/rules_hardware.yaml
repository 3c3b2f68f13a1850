# The kernel's reports of processor, memory and PCIe errors.
rules:
  - glyph: cpu.mce.corrected
    decode: machine-check
    words: machine check bank
    pattern: 'CPU \d+: Machine Check(?: Exception)?: +[[:xdigit:]]+ Bank \d+: [[:xdigit:]]{16}'
    match: 'mce: [Hardware Error]: CPU 57: Machine Check Exception: 5 Bank 0: b200000000030005'
    no_match: 'mce: Using 22 MCE banks'
    source: kernel mailing-list reports; mcelog mcelog.h

  - glyph: cpu.mce.corrected
    detail: true
    words: machine check events logged
    pattern: 'Machine check events logged'
    match: 'mce: [Hardware Error]: Machine check events logged'
    no_match: Accelerator Check Architecture events logged
    source: kernel mailing-list reports; mcelog mcelog.h

  - glyph: mem.ue
    words: memory uncorrected|failure
    pattern: 'Uncorrected hardware memory error|Memory failure: 0x[[:xdigit:]]+: (?:recovery action|Sending SIGBUS|Killing)'
    match: 'mce: Uncorrected hardware memory error in user-access at 3b41c2e40'
    no_match: 'Memory failure: injection is enabled'
    source: unverified

  - glyph: cpu.mce.uncorrected
    detail: true
    words: machine check hardware error
    pattern: '\[Hardware Error\]: Machine check: \w'
    match: 'mce: [Hardware Error]: Machine check: Processor context corrupt'
    no_match: 'mce: [Hardware Error]: Machine check events logged'
    source: unverified

  - glyph: host.corrected_error
    decode: apei
    words: hardware error corrected|recoverable|fatal
    pattern: '\[Hardware Error\]: +(?:event severity|Error \d+, type): (?:corrected|recoverable|fatal)'
    match: '{1}[Hardware Error]: event severity: corrected'
    no_match: '{1}[Hardware Error]: event severity: info'
    source: Linux drivers/firmware/efi/cper.c

  - glyph: mem.ce
    words: edac ce
    pattern: 'EDAC MC\d+: (?P<count>\d+) CE (?:.*?\bon (?P<component>[^(]*[^( ]))?'
    match: 'EDAC MC0: 3 CE memory read error on CPU_SrcID#0_Channel#0_DIMM#0 (channel:0)'
    no_match: 'EDAC MC: Ver: 3.0.0'
    source: Linux EINJ documentation

  - glyph: mem.ue
    words: edac ue
    pattern: 'EDAC MC\d+: (?P<count>[1-9]\d*) UE (?:.*?\bon (?P<component>[^(]*[^( ]))?'
    match: 'EDAC MC0: 1 UE memory read error on CPU_SrcID#0_Channel#0_DIMM#0 (channel:0)'
    no_match: 'EDAC MC0: Giving out device to module skx_edac'
    source: Linux EINJ documentation

  - glyph: pcie.fatal
    words: fatal received
    pattern: '(?:(?P<reporter>\w+:\w\w:\w\w\.\d): )?(?:AER: )?(?:Multiple )?Uncorrect\w+ \(Fatal\) error (?:message )?received(?::| from)? ?(?:(?P<component>\w+:\w\w:\w\w\.\d))?'
    match: 'pcieport 0000:36:01.0: AER: Uncorrected (Fatal) error received: 0000:37:00.0'
    no_match: 'AER: Uncorrected (Non-Fatal) error received: 0000:37:00.0'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.ue
    words: fatal received
    pattern: '(?:(?P<reporter>\w+:\w\w:\w\w\.\d): )?(?:AER: )?(?:Multiple )?Uncorrect\w+ \(Non-Fatal\) error (?:message )?received(?::| from)? ?(?:(?P<component>\w+:\w\w:\w\w\.\d))?'
    match: 'pcieport 0000:36:01.0: AER: Uncorrected (Non-Fatal) error received: 0000:37:00.0'
    no_match: 'AER: Corrected error received: 0000:37:00.0'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.ce
    words: corrected|correctable error received
    pattern: '(?:(?P<reporter>\w+:\w\w:\w\w\.\d): )?AER: (?:Multiple )?Correct\w+ error (?:message )?received(?::| from)? ?(?:(?P<component>\w+:\w\w:\w\w\.\d))?'
    match: 'pcieport 0000:36:01.0: AER: Corrected error received: 0000:37:00.0'
    no_match: 'AER: Uncorrected (Fatal) error received: 0000:37:00.0'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.fatal
    words: severity pcie fatal
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): )?(?:AER: )?PCIe Bus Error: severity=Uncorrect\w+ \(Fatal\)'
    match: 'nvidia 0000:37:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer'
    no_match: 'PCIe Bus Error: severity=Uncorrected (Non-Fatal)'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.ue
    words: severity pcie
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): )?(?:AER: )?PCIe Bus Error: severity=Uncorrect'
    match: 'nvidia 0000:37:00.0: PCIe Bus Error: severity=Uncorrected (Non-Fatal)'
    no_match: 'PCIe Bus Error: severity=Corrected'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.ce
    words: suppressed callbacks aer
    pattern: '\baer_\w+: (?P<count>\d+) callbacks suppressed'
    match: 'aer_ratelimit: 2484 callbacks suppressed'
    no_match: 'net_ratelimit: 12 callbacks suppressed'
    source: Linux lib/ratelimit.c; the function's name is unverified

  - glyph: pcie.ce
    detail: true
    words: severity pcie
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): )?(?:AER: )?PCIe Bus Error: severity=Correct'
    match: 'nvidia 0000:37:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer'
    no_match: 'PCIe Bus Error: severity=Uncorrected (Fatal)'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.ue
    detail: true
    words: aer recover|recovery
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): )?AER: (?:can.t recover|[Dd]evice recovery failed)'
    match: 'pcieport 0000:36:01.0: AER: device recovery failed'
    no_match: 'pcieport 0000:36:01.0: AER: device recovery successful'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.timeout
    detail: true
    words: cmpltto
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): +)?(?:AER: +)?\[14\] CmpltTO'
    match: 'pcieport 0000:36:01.0:    [14] CmpltTO                (First)'
    no_match: 'UESta: DLP- SDES- TLP- FCP- CmpltTO-'
    source: pop-os/pop issue 3363; rwth-i6/returnn issue 1500

  - glyph: pcie.dpc
    words: dpc event|detected
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d)\S* )?DPC:? (?:containment event|\w+ uncorrectable error detected|ERR_\w+ detected)'
    match: 'pcieport 0000:36:01.0: DPC: containment event, status:0x1f01 source:0x0000'
    no_match: 'pcieport 0000:36:01.0: DPC: error containment capabilities: Int Msg #0'
    source: Linux PCIe DPC source

  - glyph: pcie.link_down
    words: pciehp down|present
    pattern: '(?P<component>\w+:\w\w:\w\w\.\d)\S* (?:pciehp: )?Slot\([^)]*\): (?:Link Down|Card not present)'
    match: 'pcieport 0000:36:01.0: pciehp: Slot(3): Link Down'
    no_match: 'pcieport 0000:36:01.0: pciehp: Slot(3): Card present'
    source: Linux pciehp source

  - glyph: pcie.serr
    words: nmi serr
    pattern: 'NMI: PCI system error \(SERR\)'
    match: 'NMI: PCI system error (SERR) for reason b1 on CPU 0.'
    no_match: 'Control: I/O- Mem+ SERR+'
    source: unverified

  - glyph: host.nmi
    words: nmi received|iock
    pattern: 'NMI received for unknown reason|NMI: IOCK error'
    match: Uhhuh. NMI received for unknown reason 2d on CPU 0.
    no_match: 'NMI watchdog: Enabled.'
    source: unverified

  - glyph: cpu.throttled
    words: throttled temperature threshold
    pattern: 'temperature (?:is )?above threshold, cpu clock (?:is )?throttled'
    match: 'CPU3: Package temperature above threshold, cpu clock throttled (total events = 1)'
    no_match: 'CPU0: Thermal monitoring enabled (TM1)'
    source: public reports

  - glyph: thermal.shutdown
    words: critical|protection temperature
    pattern: '(?i)critical temperature reached|HARDWARE PROTECTION shutdown \(Temperature'
    match: 'thermal thermal_zone0: critical temperature reached (101 C), shutting down'
    no_match: 'thermal: critical temperature is 105 C'
    source: unverified
