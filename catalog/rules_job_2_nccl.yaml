# NCCL and RCCL, their network plugins, and UCX.
rules:
  - glyph: job.net.retry_exceeded
    words: completion got
    pattern: 'Got completion (?:from peer (?P<value_peer>[^\s<]+)(?:<\d+>)? )?with (?:error |status=(?:\w+\()?)(?:12)\b(?:.* hca (?P<value_hca>\w+))?'
    match: 'NET/IB: Got completion from peer 10.0.0.7<40112> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_2'
    no_match: 'NET/IB: Got completion from peer 10.0.0.7<40112> with status=1 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_2'
    source: NCCL source

  - glyph: job.net.flushed
    words: completion got
    pattern: 'Got completion (?:from peer (?P<value_peer>[^\s<]+)(?:<\d+>)? )?with (?:error |status=(?:\w+\()?)(?:5)\b(?:.* hca (?P<value_hca>\w+))?'
    match: 'NET/IB : Got completion with error 5, opcode 0, len 0, vendor err 249'
    no_match: 'NET/IB: Got completion from peer 10.0.0.7<40112> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_2'
    source: NCCL source

  - glyph: job.net.remote_error
    words: completion got
    pattern: 'Got completion (?:from peer (?P<value_peer>[^\s<]+)(?:<\d+>)? )?with (?:error |status=(?:\w+\()?)(?:9|10|11|13)\b(?:.* hca (?P<value_hca>\w+))?'
    match: 'NET/IB: Got completion from peer 10.0.0.7<40112> with status=IBV_WC_REM_ACCESS_ERR(10) opcode=0 len=0 vendor err 129 (Recv) hca mlx5_2'
    no_match: 'NET/IB: Got completion from peer 10.0.0.7<40112> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_2'
    source: NCCL source

  - glyph: job.net.protection
    words: completion got
    pattern: 'Got completion (?:from peer (?P<value_peer>[^\s<]+)(?:<\d+>)? )?with (?:error |status=(?:\w+\()?)(?:4)\b(?:.* hca (?P<value_hca>\w+))?'
    match: 'NET/IB : Got completion from peer n2<40112> with error 4, opcode 0, len 0, vendor err 81'
    no_match: 'NET/IB: Got completion from peer 10.0.0.7<40112> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_2'
    source: NCCL source

  - glyph: job.net.port_down
    words: async port
    pattern: 'NET/IB ?: (?:(?P<value_hca>\w+):\d+ )?Got (?:non-fatal )?async (?:error )?event ?: port error'
    match: 'NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)'
    no_match: 'NET/IB : mlx5_0:1 Got async event : port active'
    source: NCCL source

  - glyph: job.net.adapter_fault
    words: async catastrophic|fatal
    pattern: 'NET/IB ?: (?:(?P<value_hca>\w+):\d+ )?(?:async fatal event: |Got (?:non-fatal )?async (?:error )?event ?: (?:local catastrophic|device fatal))'
    match: 'NET/IB : mlx5_0:1 async fatal event: local catastrophic error'
    no_match: 'NET/IB : mlx5_0:1 Got non-fatal async event: client reregistration(17)'
    source: NCCL source

  - glyph: job.peer.lost
    words: closed remote peer
    pattern: 'Connection closed by remote peer (?P<value_peer>[^\s<]+)'
    match: 'NCCL WARN socketProgress: Connection closed by remote peer n2<40112>'
    no_match: Connection closed by 10.0.0.7 port 51234
    source: NCCL source

  - glyph: job.peer.lost
    words: connect failed refused|reset|abort
    pattern: '(?:socket\w+|Net ?|NCCL WARN):? [Cc]onnect to (?P<value_peer>[^\s<]+)<\d+> failed ?: (?:Connection re|Software caused)'
    match: 'NCCL WARN socketStartConnect: Connect to 10.0.0.7<40112> failed : Software caused connection abort'
    no_match: 'connect to 10.0.0.7 port 22 failed: Connection refused'
    source: NCCL source

  - glyph: job.peer.lost
    words: reset|pipe call failed
    pattern: 'Call to (?:recv|send)(?: (?:from|to) (?P<value_peer>[^\s<]+)<\d+>)? failed ?: (?:Connection reset|Broken pipe)'
    match: 'NCCL WARN socketProgressOpt: Call to recv from 10.0.0.7<40112> failed : Connection reset by peer'
    no_match: 'Read from socket failed: Connection reset by peer'
    source: NCCL source

  - glyph: job.peer.lost
    words: ncclRemoteError|exited remote
    pattern: 'ncclRemoteError: |remote process exited or there was a network error'
    match: 'ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.'
    no_match: 'case ncclRemoteError:'
    source: NCCL source
