# Drives and file systems.
rules:
  - glyph: disk.fault
    words: nvme down|ready|removing|disabling
    pattern: 'nvme (?P<component>nvme\d+): (?:controller is down|Device not ready; aborting|Removing after probe failure|Disabling device after reset failure)'
    match: 'nvme nvme0: controller is down; will reset: CSTS=0xffffffff'
    no_match: 'nvme nvme0: Shutdown timeout set to 10 seconds'
    source: Linux nvme source, for "controller is down"; the other wordings are unverified

  - glyph: disk.warning
    words: nvme timeout
    pattern: 'nvme (?P<component>nvme\d+): I/O .*timeout'
    match: 'nvme nvme0: I/O 12 QID 3 timeout, aborting'
    no_match: 'nvme nvme0: Shutdown timeout set to 10 seconds'
    source: unverified

  - glyph: disk.fault
    words: medium error
    pattern: '(?:critical medium error, dev |\[)(?P<component>(?:sd|nvme)\w+)(?:, sector|\].* Sense Key : Medium Error)'
    match: critical medium error, dev nvme0n1, sector 2048 op 0x0:(READ)
    no_match: 'sd 0:0:0:0: [sr0] Sense Key : Not Ready'
    source: unverified

  - glyph: disk.io_error
    words: dev error
    pattern: 'I/O error(?:,| on) dev (?P<component>(?:sd|nvme|vd|md|dm-)\w+)'
    match: I/O error, dev nvme0n1, sector 2048 op 0x1:(WRITE)
    no_match: I/O error, dev sr0, sector 0 op 0x0:(READ)
    source: unverified

  - glyph: disk.fault
    words: disk failure disabling
    pattern: 'Disk failure on (?P<component>\w+), disabling device'
    match: 'md/raid1:md0: Disk failure on nvme1n1, disabling device.'
    no_match: 'md/raid1:md0: active with 2 out of 2 mirrors'
    source: unverified

  - glyph: fs.error
    words: device|remounting|aborting error|filesystem|journal
    pattern: '(?:EXT4-fs|BTRFS) error \(device (?P<component>[^) ]+)|Remounting filesystem read-only|Aborting journal on device'
    match: 'EXT4-fs error (device nvme0n1p2): ext4_find_entry:1455: inode #2'
    no_match: 'EXT4-fs (nvme0n1p2): re-mounted. Opts: errors=remount-ro.'
    source: unverified

  - glyph: fs.error
    words: xfs corruption|error|shutting|shut
    pattern: 'XFS \((?P<component>[^)]+)\): .*(?:[Cc]orruption|I/O [Ee]rror|Shutting down filesystem|has been shut down)'
    match: 'XFS (md0): Corruption of in-memory data detected.'
    no_match: 'XFS (md0): Ending clean mount'
    source: unverified

  - glyph: fs.evicted
    words: evicted client
    pattern: 'Lustre.*[Tt]his client was evicted by (?P<component>[\w-]+)'
    match: 'LustreError: 167-0: fs-OST0003-osc: This client was evicted by fs-OST0003;'
    no_match: 'Lustre: Mounted fs-client'
    source: unverified

  - glyph: fs.server_lost
    words: lustre connection lost
    pattern: 'Lustre: .*Connection to (?P<component>\S+) .*was lost'
    match: 'Lustre: fs-OST0003-osc: Connection to fs-OST0003 (at 10.0.0.3@o2ib) was lost;'
    no_match: 'Lustre: fs-OST0003-osc: Connection restored to fs-OST0003'
    source: unverified

  - glyph: fs.server_lost
    words: nfs responding
    pattern: 'nfs: server (?P<component>\S+) not responding'
    match: 'nfs: server files1 not responding, still trying'
    no_match: 'nfs: server files1 OK'
    source: unverified
