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

  - glyph: job.net.local_error
    words: completion got
    pattern: 'Got completion (?:from peer (?P<value_peer>[^\s<]+)(?:<\d+>)? )?with (?:error |status=(?:\w+\()?)(?:\d+)\b(?:.* hca (?P<value_hca>\w+))?'
    match: 'NET/IB: Got completion from peer 10.0.0.7<40112> with status=IBV_WC_LOC_QP_OP_ERR(2) opcode=0 len=0 vendor err 129 (Recv) hca mlx5_2'
    no_match: Got completion for request 3
    source: NCCL source

  - glyph: job.net.flushed
    words: fatal async|communicator
    pattern: 'NET/IB ?: (?:(?P<value_hca>\w+):\d+ )?async fatal event on (?:QP|CQ|SRQ)|communicator encountered a fatal error \(detected in'
    match: 'NET/IB : mlx5_0:1 async fatal event on QP (0x7f12): local access violation work queue error'
    no_match: 'NET/IB : mlx5_0:1 Got async event : port active'
    source: NCCL source

  - glyph: job.net.retry_exceeded
    words: retry transport exceeded
    pattern: 'Transport retry count exceeded (?:on (?P<value_hca>\w+):\d|\(synd)'
    match: ib_mlx5_log.c:139  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)
    no_match: 'SMTP transport: retry count exceeded'
    source: UCX logs in bug reports

  - glyph: job.peer.lost
    words: UCX endpoint|reset handled
    pattern: 'UCX +ERROR .*(?:Endpoint timeout|Connection reset by remote peer).* not (?:be )?handled'
    match: ucp_worker.c:437  UCX  ERROR Error Endpoint timeout was not handled for ep 0x1d30
    no_match: UCX  DEBUG Endpoint timeout is handled
    source: UCX logs in bug reports

  - glyph: job.net.retry_exceeded
    words: ofi unresponsive|unreachable
    pattern: 'NET/OFI Request \S+ completed with error.*(?i:unresponsive receiver|unreachable)'
    match: 'NCCL WARN NET/OFI Request 0x7fbb944701b8 completed with error. RC: 113. Error: 13 (Unresponsive receiver). Completed length: 0'
    no_match: NET/OFI Selected Provider is efa
    source: aws-ofi-nccl logs in bug reports; libfabric source

  - glyph: job.net.retry_exceeded
    words: EFA addr unresponsive|unreachable
    pattern: '<warn> err: \d+, message: .*(?i:unresponsive receiver|unreachable).*Peer EFA addr: '
    match: 'efa_rdm_txe_handle_error():737<warn> err: 5, message: Unresponsive receiver My EFA addr: a Peer EFA addr: b'
    no_match: '<warn> err: 5, message: Invalid address My EFA addr: a Peer EFA addr: b'
    source: libfabric source

  - glyph: job.net.remote_error
    words: ofi completed
    pattern: 'NET/OFI Request (?:\S+ )?completed with error'
    match: 'NCCL WARN NET/OFI Request 0x7fbb944701b8 completed with error. RC: 20. Error: unknown error. Completed length: 0'
    no_match: NET/OFI Selected Provider is efa
    source: aws-ofi-nccl logs in bug reports

  - glyph: job.net.remote_error
    words: EFA addr peer
    pattern: '<warn> err: \d+, message: .*Peer EFA addr: '
    match: 'efa_rdm_txe_handle_error():737<warn> err: 5, message: Invalid address My EFA addr: a Peer EFA addr: b'
    no_match: '<info> My EFA addr: a Peer EFA addr: b'
    source: libfabric logs in bug reports

  - glyph: job.aftermath
    words: retrying qp
    pattern: 'Call to ibv_modify_qp failed with .*, retrying \d'
    match: NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_4:1, retrying 1/34 after 100 msec of sleep
    no_match: Call to ibv_modify_qp failed with error Invalid argument
    source: NCCL source

  - glyph: job.net.retry_exceeded
    words: qp modify timed
    pattern: 'Call to ibv_modify_qp failed with \w+ Connection timed out(?:.*? dev (?P<value_hca>\w+))?(?:.* remote GID ::ffff:(?P<value_peer>[\d.]*\d))?'
    match: NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_4:1, curr state INIT, next state RTR, local GID index 3, local GID ::ffff:10.0.0.6, remote GID ::ffff:10.0.0.7
    no_match: Call to ibv_modify_qp failed with error Invalid argument
    source: NCCL source

  - glyph: job.net.address
    words: qp modify
    pattern: 'Call to ibv_modify_qp failed(?:.*? dev (?P<value_hca>\w+):)?'
    match: NCCL WARN Call to ibv_modify_qp failed with error Invalid argument
    no_match: ibv_modify_qp succeeded
    source: NCCL source

  - glyph: job.net.memlock
    words: allocate cannot call|UCX|ofi
    pattern: '(?:Call to ibv_(?:reg_\w+|create_(?:cq|qp)) failed|UCX +ERROR .*ibv_(?:reg_mr|create_(?:cq|qp))\b.* failed|NET/OFI Unable to register memory).*Cannot allocate memory'
    match: NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory
    no_match: Call to ibv_reg_mr failed with error Bad address
    source: 'NCCL source; UCX logs in bug reports; aws-ofi-nccl''s wording is unverified'

  - glyph: job.net.protection
    words: mr reg failed
    pattern: 'Call to ibv_reg_\w+ failed with error (?:Bad address|Invalid argument)'
    match: NCCL WARN Call to ibv_reg_mr failed with error Bad address
    no_match: Call to ibv_reg_mr failed with error Cannot allocate memory
    source: NCCL source

  - glyph: job.net.local_error
    words: ibv call failed
    pattern: 'NCCL WARN Call to ibv_\w+ failed with error (?:Input/output error|No such device|Protocol error)'
    match: NCCL WARN Call to ibv_create_qp failed with error Input/output error
    no_match: 'NCCL INFO Failed to open libibverbs.so[.1]'
    source: NCCL source

  # NCCL passes over a device that it cannot open or query, so those calls are left out.
  - glyph: job.net.setup
    words: ibv call failed
    pattern: 'NCCL WARN Call to ibv_(?:create|alloc|reg)_\w+ failed'
    match: NCCL WARN Call to ibv_create_cq failed
    no_match: NCCL WARN Call to ibv_open_device failed
    source: NCCL logs in bug reports

  - glyph: job.net.setup
    words: ofi warn
    pattern: 'NCCL WARN NET/OFI (?:Couldn''t (?:open (?:AV|CQ)|allocate endpoint|enable endpoint)|Creating new endpoint .*failed|Unable to register memory)'
    match: 'NCCL WARN NET/OFI Couldn''t open AV. RC: -22, ERROR: Invalid argument'
    no_match: NCCL WARN NET/OFI aws-ofi-nccl initialization failed
    source: aws-ofi-nccl logs in bug reports; some wordings are unverified

  - glyph: job.net.interface
    words: interface found no
    pattern: '(?:Bootstrap ?: no socket|NET/Socket ?: no) interface found'
    match: 'NCCL WARN Bootstrap : no socket interface found'
    no_match: 'NCCL INFO NET/IB : No device found.'
    source: NCCL source

  - glyph: job.collective.mismatch
    words: truncated|mismatch received|receiving|collective
    pattern: '[Mm]essage truncated ?: receiv\w+ \d+ bytes instead of \d+|NET/IB ?: (?:req \S+ tag \S+ peer \S+ )?collective mismatch error'
    match: 'NCCL WARN Message truncated : received 1024 bytes instead of 512'
    no_match: message truncated to 1024 bytes
    source: NCCL source

  - glyph: job.peer.lost
    words: returned connect
    pattern: '(?:[Ss]ocket\w+Connect|socketConnectCheck): [Cc]onnect (?:to (?P<value_peer>[^\s<]+)<\d+> )?returned (?:\d+\(|.*exceeded error retry count)'
    match: 'NCCL WARN socketPollConnect: connect to 10.0.0.7<54709> returned Connection refused, exceeded error retry count after 35 attempts'
    no_match: 'NCCL INFO socketPollConnect: connect returned Connection timed out, retrying (1/34) after sleep for 100 msec'
    source: NCCL logs in bug reports

  - glyph: job.peer.lost
    words: closed remote peer
    pattern: 'Connection closed by remote peer (?P<value_peer>[^\s<]+)'
    match: 'NCCL WARN socketProgress: Connection closed by remote peer n2<40112>'
    no_match: Connection closed by 10.0.0.7 port 51234
    source: NCCL source

  - glyph: job.peer.lost
    words: connect failed refused|reset|abort|route|timed|unreachable
    pattern: '[Cc]onnect to (?P<value_peer>[^\s<]+)<\d+> failed ?: '
    match: 'NCCL WARN socketStartConnect: Connect to 10.0.0.7<40112> failed : Software caused connection abort'
    no_match: 'connect to 10.0.0.7 port 22 failed: Connection refused'
    source: NCCL source

  - glyph: job.peer.lost
    words: reset|pipe|timed|route call failed
    pattern: 'Call to (?:recv|send)(?: (?:from|to) (?P<value_peer>[^\s<]+)<\d+>)? failed ?: (?:Connection (?:reset|timed out)|Broken pipe|No route)'
    match: 'NCCL WARN socketProgressOpt: Call to recv from 10.0.0.7<40112> failed : Connection reset by peer'
    no_match: 'Read from socket failed: Connection reset by peer'
    source: NCCL source

  - glyph: job.peer.lost
    words: ncclRemoteError|exited remote
    pattern: 'ncclRemoteError: |remote process exited or there was a network error'
    match: 'ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.'
    no_match: 'case ncclRemoteError:'
    source: NCCL source
