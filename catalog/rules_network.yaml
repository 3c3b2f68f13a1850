# Network adapters and links. Only InfiniBand and mlx5 links count: virtual ones come and go all day.
rules:
  - glyph: ib.link_down
    words: link down port
    pattern: 'mlx5_core (?P<component>\w+:\w\w:\w\w\.\d) \S+: Port:? \d+ Link DOWN'
    match: 'mlx5_core 0000:4b:00.0 mlx5_2: Port: 1 Link DOWN'
    no_match: 'mlx5_core 0000:4b:00.0 mlx5_2: Port: 1 Link INIT'
    source: unverified

  - glyph: ib.link_down
    cleared: true
    words: link active port
    pattern: 'mlx5_core (?P<component>\w+:\w\w:\w\w\.\d) \S+: Port:? \d+ Link ACTIVE'
    match: 'mlx5_core 0000:4b:00.0 mlx5_2: Port: 1 Link ACTIVE'
    no_match: 'mlx5_core 0000:4b:00.0 mlx5_2: Port: 1 Link INIT'
    source: unverified

  - glyph: ib.link_down
    words: carrier lost
    pattern: '(?:^|\s)(?P<component>ib[\w.]*\d): [Ll]ost carrier'
    match: 'ib6: Lost carrier'
    no_match: 'veth12ab: Lost carrier'
    source: a captured syslog

  - glyph: net.link_down
    words: link down
    pattern: '(?:mlx5_core|bnxt_en|ice|i40e|ixgbe) (?P<component>\w+:\w\w:\w\w\.\d):? \S+:? (?:NIC )?Link (?:is )?[Dd]own'
    match: 'mlx5_core 0000:4b:00.0 ens1np0: Link down'
    no_match: 'ata3: SATA link down (SStatus 0 SControl 300)'
    source: unverified

  - glyph: net.nic_fault
    words: health|fatal|synd|timeout
    pattern: 'mlx5_core (?P<component>\w+:\w\w:\w\w\.\d): .*(?:health compromised|Fatal error \d+ detected|Health issue observed.*severity\([0-3]\)|synd 0x[[:xdigit:]]+: .*(?:internal|unrecoverable) |timeout\. Will cause a leak)'
    match: 'mlx5_core 0000:4b:00.0: poll_health:853:(pid 0): device''s health compromised - reached miss count'
    no_match: 'mlx5_core 0000:4b:00.0: health recovery succeeded'
    source: Linux mlx5 source, for "Health issue"; the other wordings are unverified

  - glyph: net.tx_timeout
    words: netdev watchdog
    pattern: 'NETDEV WATCHDOG: .*transmit queue \d+ timed out'
    match: 'NETDEV WATCHDOG: ens1 (mlx5_core): transmit queue 3 timed out'
    no_match: 'NETDEV WATCHDOG: enabled'
    source: unverified

  - glyph: net.nic_power
    words: insufficient power slot
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): .*)?Detected insufficient power on the PCIe slot'
    match: 'mlx5_core 0000:4b:00.0: Detected insufficient power on the PCIe slot (27W).'
    no_match: PCIe slot advertised sufficient power (75W).
    source: leptonai/gpud infiniband/kmsg_matcher.go

  - glyph: net.nic_thermal
    words: high temperature
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): .*)?(?:Port module event.*High Temperature|High temperature on sensors)'
    match: 'mlx5_core 0000:4b:00.0: Port module event[error]: module 0, Cable error, High Temperature'
    no_match: 'Port module event: module 1, Cable unplugged'
    source: leptonai/gpud infiniband/kmsg_matcher.go

  - glyph: net.cable
    words: cable error module
    pattern: '(?:(?P<component>\w+:\w\w:\w\w\.\d): .*)?Port module event.*Cable error'
    match: 'mlx5_core 0000:4b:00.0: Port module event[error]: module 0, Cable error, Bad or shorted cable/module'
    no_match: 'Port module event: module 1, Cable unplugged'
    source: unverified
