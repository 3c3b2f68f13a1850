# torch.distributed: ProcessGroupNCCL, Gloo and the store.
rules:
  - glyph: job.collective.timeout
    words: collective caught timeout
    pattern: '(?:Rank (?P<value_rank>\d+)\] )?(?:Watchdog c|C)aught collective operation timeout:(?: WorkNCCL\((?:SeqNum=(?P<value_seq>\d+), )?(?:OpType=(?P<value_op>\w+), )?(?:NumelIn=(?P<value_numel_in>\d+), )?(?:NumelOut=(?P<value_numel_out>\d+),)?(?:.*?Timeout\(ms\)=(?P<value_timeout_ms>\d+)\))?(?: ran for (?P<value_ran_ms>\d+) m)?|\s*$)'
    match: '[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=808, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) ran for 600043 milliseconds before timing out.'
    no_match: '"Watchdog caught collective operation timeout: ",'
    source: PyTorch logs in bug reports

  - glyph: job.collective.timeout
    words: WorkNCCL blocking
    pattern: '(?:Rank (?P<value_rank>\d+)\] )?Work WorkNCCL\((?:SeqNum=(?P<value_seq>\d+), )?(?:OpType=(?P<value_op>\w+), )?(?:NumelIn=(?P<value_numel_in>\d+), )?(?:NumelOut=(?P<value_numel_out>\d+),)?(?:.*?Timeout\(ms\)=(?P<value_timeout_ms>\d+)\))? timed out in blocking wait'
    match: '[Rank 1] Work WorkNCCL(SeqNum=8, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) timed out in blocking wait.'
    no_match: 'TORCH_NCCL_BLOCKING_WAIT: 0'
    source: PyTorch source

  # The next three are of the back end that PyTorch 2.16 calls nccl2. Its "rank" is within the group.
  - glyph: job.collective.timeout
    words: timed operation
    pattern: '\[TC\]\[rank=(?P<value_group_rank>\d+)\]\[name=(?P<value_group>[^\]]+)\] *Operation timed out after (?P<value_ran_ms>\d+) ?ms'
    match: '[TC][rank=1][name=0] Operation timed out after 600412 ms'
    no_match: 'curl: (28) Operation timed out after 30001 milliseconds with 0 bytes received'
    source: PyTorch source

  - glyph: job.collective.timeout
    words: watchdog detected timeout
    pattern: 'Aborting process on rank (?P<value_group_rank>\d+) due to timeout - timeout watchdog detected operation timeout'
    match: Aborting process on rank 1 due to timeout - timeout watchdog detected operation timeout
    no_match: Aborting process on rank 1 due to error - timeout watchdog detected operation error
    source: PyTorch source

  - glyph: job.collective.timeout
    words: collective caught timeout
    pattern: 'Watchdog caught collective operation timeout: NCCL operation timed out'
    match: 'torch.distributed.DistBackendError: Watchdog caught collective operation timeout: NCCL operation timed out'
    no_match: '"Watchdog caught collective operation timeout: ",'
    source: PyTorch source

  - glyph: job.collective.counters
    words: enqueued dump
    pattern: '(?:\[(?:PG (?:ID \d+ PG GUID )?(?P<value_group>[^\s(\]]+) ?(?:\([^)]*\))? ?)?Rank (?P<value_group_rank>\d+)\] +)?Received a (?:dump signal|global)(?:[^.]*? from +rank (?P<value_signalled_by>\d+))?.*?[Ll]ast enqueued (?:NCCL )?work: (?P<value_enqueued>-?\d+),(?: last started (?:NCCL )?work: -?\d+,)? last completed (?:NCCL )?work: (?P<value_completed>-?\d+)'
    match: '[PG ID 0 PG GUID 0(default_pg) Rank 2] Received a dump signal due to a collective timeout from  rank 3 and we will try our best to dump the debug info. Last enqueued NCCL work: 15529, last completed NCCL work: 15529.This is most likely caused by incorrect usages of collectives'
    no_match: Observed flight recorder dump signal from another rank via TCPStore.
    source: PyTorch logs in bug reports

  - glyph: job.collective.counters
    words: enqueued completed
    pattern: '(?:\[(?:PG (?:ID \d+ PG GUID )?(?P<value_group>[^\s(\]]+) ?(?:\([^)]*\))? ?)?Rank (?P<value_group_rank>\d+)\] +)?(?:[^\[\]]*?(?:at NCCL work|at work|sequence id): (?P<value_seq>\d+),? (?:PG status: )?|[^\[\]]*?)[Ll]ast enqueued (?:NCCL )?work: (?P<value_enqueued>-?\d+),(?: last started (?:NCCL )?work: -?\d+,)? last completed (?:NCCL )?work: (?P<value_completed>-?\d+)'
    match: '[PG ID 1 PG GUID 7 Rank 4]  failure detected by watchdog at work sequence id: 7731 PG status: last enqueued work: 7731, last completed work: 7730'
    no_match: last enqueued work is unknown
    source: PyTorch logs in bug reports

  - glyph: job.collective.desync
    words: collective joined|finished didn
    pattern: '\[(?P<value_ranks>\d[\d, ]*)\] (?P<value_state>joined|finished) (?:but didn''t finish )?collective #(?P<value_seq>\d+)'
    match: '  - [2, 5] finished collective #41, but didn''t join collective #42 (count from 1)'
    no_match: rank 2 joined the collective
    source: PyTorch source

  - glyph: job.watchdog_stuck
    words: watchdog stuck|heartbeat
    pattern: 'ProcessGroupNCCL''s watchdog got stuck for (?P<value_ran_s>\d+)|\] Heartbeat monitor timed out! Process will be terminated'
    match: '[PG ID 0 PG GUID 0(default_pg) Rank 3] ProcessGroupNCCL''s watchdog got stuck for 480 seconds without making progress in monitoring enqueued collectives.'
    no_match: 'watchdog: BUG: soft lockup - CPU#3 stuck for 22s!'
    source: PyTorch logs in bug reports

  - glyph: job.barrier.missed
    words: monitoredBarrier failed
    pattern: 'Ranks? (?P<value_ranks>\d+(?:, \d+)*) failed to pass monitoredBarrier(?: in (?P<value_ran_ms>\d+) ms)?'
    match: 'RuntimeError: [Rank 0]: Ranks 1, 3 failed to pass monitoredBarrier in 2000 ms'
    no_match: Rank 2 successfully reached monitoredBarrier
    source: PyTorch source

  - glyph: job.wait.timeout
    words: monitoredBarrier reached|timed
    pattern: 'Rank \d+ (?:successfully reached monitoredBarrier, but received errors|timed out in monitoredBarrier after (?P<value_ran_ms>\d+))'
    match: 'RuntimeError: Rank 2 successfully reached monitoredBarrier, but received errors while waiting for send/recv from rank 0.'
    no_match: Rank 2 called monitoredBarrier
    source: PyTorch source

  - glyph: job.collective.mismatch
    words: mismatch collectives
    pattern: 'Detected mismatch between collectives on ranks\.(?:.* but Rank (?P<value_rank>\d+) is running)?'
    match: 'RuntimeError: Detected mismatch between collectives on ranks. Rank 0 is running collective: CollectiveFingerPrint(SequenceNumber=8, OpType=ALLREDUCE), but Rank 3 is running collective: CollectiveFingerPrint(SequenceNumber=8, OpType=BROADCAST).'
    no_match: no mismatch between collectives
    source: PyTorch source

  - glyph: job.collective.mismatch
    words: DDP|param model|match
    pattern: 'DDP expects same model across all ranks, but Rank \d+ has \d+ params, while rank (?P<value_rank>\d+)|appears not to match (?:sizes|strides) of the same param in process 0'
    match: 'RuntimeError: DDP expects same model across all ranks, but Rank 0 has 161 params, while rank 3 has inconsistent 160 params.'
    no_match: DDP model has 161 params
    source: PyTorch source

  - glyph: job.collective.mismatch
    words: differs forward order
    pattern: 'RuntimeError: Forward order differs across ranks'
    match: 'RuntimeError: Forward order differs across ranks: rank 0 is all-gathering 4 parameters while rank 9 is all-gathering 1 parameters'
    no_match: 'msg_prefix = "Forward order differs across ranks:"'
    source: 'PyTorch''s FSDP source'

  - glyph: job.collective.mismatch
    words: disagreement between
    pattern: 'RuntimeError: disagreement between rank0 and rank(?P<value_rank>\d+)'
    match: 'RuntimeError: disagreement between rank0 and rank6: rank0: [3, 4]'
    no_match: 'raise RuntimeError(f"disagreement between rank0 and rank{rank}")'
    source: DeepSpeed logs in bug reports

  - glyph: job.collective.mismatch
    words: preamble|expected length|size
    pattern: 'op\.preamble\.length <= op\.|Received data size doesn''t match expected size'
    match: 'what():  [enforce fail at gloo/transport/tcp/pair.cc:446] op.preamble.length <= op.nbytes. 4096 vs 1024'
    no_match: received data of the expected size
    source: Gloo source

  - glyph: job.net.port_in_use
    words: address already use
    pattern: '(?:DistNetworkError|RuntimeError): (?:The server socket has failed to .*)?[Aa]ddress already in use'
    match: 'torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address. port: 29500, useIpv6: 0, code: -98, name: EADDRINUSE, message: address already in use'
    no_match: '[c10d] The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use).'
    source: PyTorch source

  - glyph: job.net.interface
    words: unable find address|interface
    pattern: 'device\.cc:\d+\].*Unable to find (?:address|interface) for'
    match: 'RuntimeError: [enforce fail at gloo/transport/tcp/device.cc:83] ifa != nullptr. Unable to find address for: ib0'
    no_match: Unable to find address for host n1
    source: Gloo source

  - glyph: job.aftermath
    words: DataLoader caught|terminated
    pattern: 'Caught \w+ in (?:DataLoader worker process|pin memory thread for device) \d+|DataLoader worker \(pid \d+\) is killed by signal: Terminated'
    match: 'OSError: Caught OSError in DataLoader worker process 3.'
    no_match: 'DataLoader worker (pid 4101) is killed by signal: Killed.'
    source: PyTorch source

  - glyph: job.worker_killed
    words: DataLoader worker pid
    pattern: 'DataLoader worker \(pid(?:\(s\))? (?P<value_target_pid>\d+)[\d, ]*\) (?:is killed by signal: (?P<value_signal>[\w ]*\w)|exited unexpectedly)'
    match: 'RuntimeError: DataLoader worker (pid 4101) is killed by signal: Killed. '
    no_match: 'f"DataLoader worker (pid(s) {pids_str}) exited unexpectedly"'
    source: PyTorch source

  - glyph: job.worker_killed
    words: unexpected encountered worker
    pattern: 'ERROR: Unexpected (?P<value_signal>segmentation fault|floating-point exception) encountered in worker'
    match: 'ERROR: Unexpected segmentation fault encountered in worker.'
    no_match: Unexpected state encountered in worker
    source: PyTorch source

  - glyph: job.loader_timeout
    words: DataLoader timed
    pattern: 'DataLoader timed out after (?P<value_ran_s>\d+)'
    match: 'RuntimeError: DataLoader timed out after 300 seconds'
    no_match: 'f"DataLoader timed out after {self._timeout} seconds"'
    source: PyTorch source

  - glyph: job.relayed
    words: CheckpointException ranks
    pattern: 'CheckpointException ranks:(?:dict_keys\()?\[(?P<value_ranks>\d[\d, ]*)\]'
    match: 'torch.distributed.checkpoint.api.CheckpointException: CheckpointException ranks:dict_keys([3])'
    no_match: raise CheckpointException(step, node_failures)
    source: PyTorch source

  - glyph: job.wait.timeout
    words: timed waiting recv|send
    pattern: 'Timed out waiting (?P<value_ran_ms>\d+)ms for (?:recv|send) operation'
    match: 'RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 10000ms for recv operation to complete'
    no_match: Timed out waiting for device dev-sda1.device
    source: Gloo source

  - glyph: job.wait.timeout
    words: clients joined
    pattern: 'Timed out after (?P<value_ran_s>\d+) seconds waiting for clients\. \d+/\d+ clients joined'
    match: 'torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 3/4 clients joined.'
    no_match: 4/4 clients joined
    source: PyTorch source

  # The releases that count in milliseconds log each attempt and try again. The last one raises an exception.
  - glyph: job.aftermath
    words: socket client timed
    pattern: '(?:\[c10d\]|retrying \(try=.*\):) The client socket has timed out after \d+ms'
    match: '[c10d] The client socket has timed out after 60000ms while trying to connect to (n1, 29500).'
    no_match: 'DistNetworkError: The client socket has timed out after 60000ms while trying to connect to (n1, 29500).'
    source: PyTorch source

  - glyph: job.rendezvous.unresolved
    words: known|resolution|gai host|socket
    pattern: '(?:Value|Runtime)Error: host not found: (?:Name or service not known|Temporary failure in name resolution)|Error: The client socket has failed to connect to any network address.*IPv4 network addresses .*gai error'
    match: 'ValueError: host not found: Name or service not known'
    no_match: '[c10d] The IPv6 network addresses of (n1, 29500) cannot be retrieved (gai error: -2 - Name or service not known).'
    source: PyTorch logs in bug reports; the second wording is unverified

  - glyph: job.rendezvous.unreachable
    words: client socket|validate timed|failed
    pattern: 'The client socket has timed out after \d+m?s while trying to connect to |Error: The client socket has failed to connect to any network address|TCP client failed to connect/validate to host \S+ - timed out'
    match: '[c10d] The client socket has timed out after 900s while trying to connect to (n1, 29500).'
    no_match: '[c10d] The client socket has failed to connect to [n1]:29500 (errno: 97 - Address family not supported by protocol).'
    source: PyTorch source

  - glyph: job.wait.timeout
    words: SocketImpl timed
    pattern: 'waitForInput: socket SocketImpl\(.*\) timed out after (?P<value_ran_ms>\d+)ms'
    match: '[c10d] waitForInput: socket SocketImpl(fd=3, addr=[n2]:41234, remote=[n1]:29500) timed out after 600000ms'
    no_match: '[c10d] waitForInput: poll for socket SocketImpl(fd=3) returned 0, likely a timeout'
    source: PyTorch source

  - glyph: job.wait.timeout
    words: keys|RuntimeError|DistStoreError|DistBackendError timeout
    pattern: '(?:RuntimeError: |Dist\w+Error: |got error: )(?:Socket Timeout|[Ww]ait timeout(?: after (?P<value_ran_ms>\d+)ms)?)'
    match: 'torch.distributed.DistStoreError: wait timeout after 600000ms, keys: /default_pg/0//cuda//0'
    no_match: Socket Timeout is 30 s
    source: PyTorch source

  - glyph: job.wait.timeout
    words: barrier store timed
    pattern: 'Timed out initializing process group in store based barrier on rank:? \d+'
    match: 'RuntimeError: Timed out initializing process group in store based barrier on rank: 3, for key: store_based_barrier_key:1 (world_size=8, worker_count=7, timeout=0:30:00)'
    no_match: 'Waiting in store based barrier to initialize process group for rank: 3'
    source: PyTorch source

  - glyph: job.wait.timeout
    words: RendezvousTimeoutError
    pattern: 'rendezvous\.api\.RendezvousTimeoutError'
    match: torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError
    no_match: raise RendezvousTimeoutError
    source: PyTorch source

  - glyph: job.peer.lost
    words: peer closed
    pattern: 'Connection closed by peer \[(?P<value_peer>[^\]]+)\]:\d+'
    match: 'RuntimeError: [gloo/transport/tcp/pair.cc:553] Connection closed by peer [10.0.0.7]:4320'
    no_match: Connection closed by peer
    source: Gloo source

  - glyph: job.peer.lost
    words: peer|pipe|socket|timed|route read|writev|write|closed
    pattern: '\.(?:cc|h):\d+\] (?:(?:Read error|read|writev?) \[(?P<value_peer>[^\]]+)\]:\d+\S* (?:Connection (?:reset|timed out)|Broken pipe|No route)|Socket (?:unexpectedly )?closed \[(?P<value_peer>[^\]]+)\])'
    match: 'RuntimeError: [gloo/transport/tcp/pair.cc:537] Read error [10.0.0.7]:5543: Connection reset by peer'
    no_match: 'Read error from remote host 10.0.0.7: Connection reset by peer'
    source: Gloo source

  - glyph: job.peer.lost
    words: connectFullMesh refused|reset
    pattern: 'Gloo connectFullMesh failed with .*?(?:\[(?P<value_peer>[^\]]+)\]:\d+: )?Connection re(?:fused|set)(?:, remote=\[(?P<value_peer>[^\]]+)\])?'
    match: 'RuntimeError: Gloo connectFullMesh failed with [gloo/transport/tcp/pair.cc:152] timed out connecting: SO_ERROR: Connection refused, remote=[10.0.0.7]:17804$0'
    no_match: 'ERROR failed to connect, willRetry=1, error=SO_ERROR: Connection refused'
    source: PyTorch logs in bug reports

  - glyph: job.peer.lost
    words: SocketImpl failed
    pattern: '(?:recv|send)\w+ failed on SocketImpl\(.*?remote=\[(?:::ffff:)?(?P<value_peer>[^\]]+)\]:\d+\): (?:Connection reset|Broken pipe|[Ff]ailed to recv)'
    match: '[c10d] recvValue failed on SocketImpl(fd=3, addr=[n2]:41234, remote=[n1]:29500): failed to recv, got 0 bytes'
    no_match: '[c10d] connected to SocketImpl(fd=3, addr=[n2]:41234, remote=[n1]:29500)'
    source: PyTorch logs in bug reports

  - glyph: job.peer.lost
    words: DistNetworkError|RendezvousConnectionError|DistBackendError|RuntimeError reset|pipe|recv|store
    pattern: '(?:DistNetworkError|RuntimeError|got error): (?:Connection reset by peer|Broken pipe|[Ff]ailed to recv, got 0 bytes)|RendezvousConnectionError: The connection to'
    match: 'torch.distributed.DistNetworkError: Connection reset by peer'
    no_match: raise RendezvousConnectionError(
    source: PyTorch logs in bug reports

  - glyph: job.heartbeat_missed
    words: heartbeat waited
    pattern: 'Did not get (?:initial|subsequent) heartbeat\. Waited (?P<value_ran_s>\d+)'
    match: '[WARNING] [RankMonitorServer:3] Did not get subsequent heartbeat. Waited 60.00 seconds.'
    no_match: Did not get a heartbeat. Waited long enough.
    source: nvidia-resiliency-ext source
