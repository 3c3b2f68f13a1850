# The kernel's own troubles, boots and shutdowns, and the loggers.
rules:
  - glyph: host.panic
    words: panic syncing
    pattern: 'Kernel panic - not syncing'
    match: 'Kernel panic - not syncing: Fatal machine check'
    no_match: 'Command line: ro panic=10'
    source: captured kernel logs

  - glyph: host.oom
    words: killed|kill memory process out
    pattern: '[Oo]ut of memory.*: Kill(?:ed)? process (?P<pid>\d+)'
    match: 'Out of memory: Killed process 90418 (python) total-vm:4kB'
    no_match: CUDA out of memory. Tried to allocate 2 GiB
    source: captured kernel logs

  - glyph: host.oom
    detail: true
    words: oom killer|kill
    pattern: 'invoked oom-killer|oom-kill:constraint='
    match: 'python invoked oom-killer: gfp_mask=0x140cca, order=0'
    no_match: Started Userspace Out-Of-Memory (OOM) Killer.
    source: captured kernel logs

  - glyph: host.kernel_start
    words: linux version
    pattern: '(?:^|\] )Linux version (?P<fact_kernel>\d\S*)'
    match: 'Linux version 6.8.0-45-generic (buildd@builder) #45 SMP'
    no_match: requires Linux version 5.4 or later
    source: captured kernel logs

  - glyph: host.identity
    words: bios dmi|hardware
    pattern: '(?:DMI|Hardware name): .*, BIOS (?P<fact_bios>\S.*?) +\d\d/\d\d/\d{4}'
    match: 'DMI: Acme R1/B2, BIOS 2.3.5 09/10/2024'
    no_match: 'DMI: Memory slots populated: 32/32'
    source: captured kernel logs

  - glyph: host.identity
    words: microcode revision
    pattern: 'microcode: (?:.*updated early to revision |Current revision: |sig=.*revision=)(?P<fact_microcode>0x[[:xdigit:]]+)'
    match: 'microcode: Current revision: 0x2b000590'
    no_match: 'microcode: Microcode Update Driver: v2.2.'
    source: unverified

  - glyph: host.oops
    words: bug|oops|protection
    pattern: 'BUG: (?:unable to handle|kernel NULL pointer|Bad page)|kernel BUG at |\bOops: |general protection fault(?:,|: \d)'
    match: 'BUG: kernel NULL pointer dereference, address: 0000000000000008'
    no_match: 'traps: python[41] general protection fault ip:7f52 sp:7ffc'
    source: unverified

  - glyph: host.lockup
    words: lockup|stall|stalls
    pattern: 'soft lockup - CPU|hard LOCKUP on cpu|rcu_\w+ (?:self-)?detected stall'
    match: 'watchdog: BUG: soft lockup - CPU#12 stuck for 23s!'
    no_match: 'NMI watchdog: hard lockup detector enabled'
    source: unverified

  - glyph: host.hung_task
    words: blocked task
    pattern: 'task .+:(?P<pid>\d+) blocked for more than'
    match: 'INFO: task python:18901 blocked for more than 120 seconds.'
    no_match: task 7 blocked on a dependency
    source: unverified

  - glyph: host.os_shutdown
    words: reboot|rebooting|powering|halting|power|shutdown
    pattern: '^(?:reboot: (?:Restarting system|Power down|System halted)|System is (?:rebooting|powering down|halting)|Reached target (?:\S+ - )?(?:System )?(?:Reboot|Power.Off)|Reached target (?:\S+ - )?System Shutdown)'
    match: System is rebooting.
    no_match: Reached target Shutdown.
    source: unverified

  - glyph: log.dropped
    words: suppressed|rate|missed messages
    pattern: 'Suppressed \d+ messages from|messages (?:lost )?(?:from pid \d+ )?due to rate-limiting|Missed \d+ kernel messages'
    match: Suppressed 812 messages from kernel
    no_match: 'net_ratelimit: 4 callbacks suppressed'
    source: unverified
