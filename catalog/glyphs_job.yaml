# What training jobs print. Model-labelled; docs/catalog.md describes the keys.
# A cause arose in the process that printed it. A symptom reports another's failure, or a death with no reason.
glyphs:
  # Routine lines, which tell who ran where and until when.
  job.progress:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: the job reported a training step
    action: Nothing to do.
  job.finished:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: the job finished
    action: Nothing to do.
  job.restart:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: the launcher restarted the workers
    action: Look just before this line for what ended the previous attempt.
  job.member:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: a process said which rank it is or where it runs
    action: Nothing to do.
  job.nodes:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: the job was given its nodes
    action: Nothing to do.
  job.id:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: the job gave its id
    action: Nothing to do.
  job.collective.counters:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: a rank reported the last collectives that it enqueued and completed
    action: 'Compare the numbers within one group: a rank that enqueued fewer than the rest never joined.'
  job.aftermath:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: a process printed more about an earlier failure
    action: Look earlier in the log for the cause.
  job.teardown:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: the launcher told a worker to stop
    action: Look earlier in the log for the worker that failed first.
  job.force_kill:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: the launcher killed a worker that ignored its request to stop
    action: The worker was stopped, or stuck in a driver or a file system. Read the kernel log of its host with dmesg -T.

  # Waiting for, or losing, another process.
  job.collective.timeout:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: a collective timed out
    action: 'The ranks that report it were waiting: look for one that is silent or died earlier, and read its kernel log from one timeout before. Rerun with TORCH_NCCL_TRACE_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1, and pass the dumps to backstay diagnose.'
  job.collective.desync:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: some ranks did not join or finish a collective
    action: Start with the ranks that did not join. Take their stacks with py-spy dump --pid PID while the job hangs, and read the kernel logs of their hosts.
  job.watchdog_stuck:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: 'PyTorch''s NCCL watchdog stopped making progress'
    action: 'After a timeout this is only its consequence. Otherwise a CUDA call hung or a thread held the GIL: look for an Xid with dmesg -T on that host, and take the stacks with py-spy dump --native --pid PID.'
  job.wait.timeout:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: a process timed out waiting for its peers
    action: 'Look for the rank that printed no timeout: it was late, hung or never started. Take its stack with py-spy dump --pid PID; at start-up, check that every node launched and can reach MASTER_ADDR.'
  job.barrier.missed:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: some ranks did not reach a barrier
    action: Read the output of the ranks that are named, and the kernel logs of their hosts. If they are still alive, take their stacks with py-spy dump --pid PID.
  job.peer.lost:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: the connection to a peer was closed or refused
    action: 'The peer had most likely exited. Read the end of its output, and its host''s kernel log with dmesg -T.'
  job.net.retry_exceeded:
    subject: job
    category: fabric
    role: symptom
    severity: error
    summary: RDMA transfers to a peer went unacknowledged
    action: Check that the peer was alive, then look for a link that dropped at either end with dmesg -T and ibstat, and between them with ibqueryerrors. Straight after launch, check NCCL_IB_HCA and NCCL_IB_GID_INDEX instead.
  job.net.flushed:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: RDMA transfers were flushed after an earlier error
    action: Find the first completion error or port event, on this host or on its peer. NCCL_DEBUG=WARN prints them.
  job.net.remote_error:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: a peer rejected an RDMA transfer
    action: 'Read the peer''s output and kernel log for an earlier fault. If there is none, check that both ends run the same NCCL version and settings.'

  # Deaths that a launcher or a scheduler reports.
  job.exit:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: a process of the job died
    action: 'Read that process''s last output. If it has none, read its host''s kernel log (journalctl -k) for an OOM kill or an Xid, and run sacct -j JOB -o JobID,State,ExitCode,MaxRSS.'
  job.node_failure:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: the scheduler lost a node of the job
    action: Requeue the job without that node. To learn why it went, read its BMC log (ipmitool sel elist), the end of its previous boot (journalctl -k -b -1) and sinfo -R.
  job.node_failure_unnamed:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: the job was cancelled because one of its nodes failed
    action: 'The node in this message only printed it. Find the failed one with sinfo -R, or by searching slurmctld''s log for the job''s id; then read its BMC log and journalctl -k -b -1.'
  job.unkillable:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: a process of the job could not be killed
    action: It is stuck in the kernel, most often in the GPU driver or a network file system. Look for hung tasks and Xids with dmesg -T on that node, then reboot it.
  job.signalled:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: the job was stopped by a signal from outside
    action: 'Find the sender: sacct -j JOB -o State%30 or kubectl describe pod tells of a cancellation, time limit or eviction. If the job had gone quiet before, it was hung: next time take the stacks first with py-spy dump --pid PID.'
  job.cancelled:
    subject: job
    category: application
    role: symptom
    severity: error
    hardware: false
    summary: the job was cancelled
    action: Run sacct -j JOB -o State%30 to see who cancelled it. If a task had failed or gone quiet before, start there.
  job.time_limit:
    subject: job
    category: application
    role: symptom
    severity: error
    hardware: false
    summary: the job reached its time limit
    action: Resume from the last checkpoint with a longer limit, or save on a warning from sbatch --signal. If the job had gone quiet long before, it was hung.
  job.preempted:
    subject: job
    category: application
    role: symptom
    severity: error
    hardware: false
    summary: the scheduler preempted or requeued the job
    action: Resume from the last checkpoint. To lose less next time, save on SIGTERM or use a queue that is not preempted.

  # The program and its host.
  job.exception:
    subject: job
    category: application
    role: cause
    severity: error
    hardware: false
    summary: the program raised an exception
    action: Read the traceback, and fix the code, data or settings that it points to. The nodes need no attention.
  job.worker_killed:
    subject: job
    category: unknown
    role: cause
    severity: fatal
    summary: a data loader worker was killed
    action: 'Read that host''s kernel log with dmesg -T: Killed is usually the OOM killer, and Bus error a full /dev/shm. For a crash, rerun with num_workers=0 to see where.'
  job.host_oom:
    subject: job
    category: host-oom
    role: cause
    severity: fatal
    hardware: false
    summary: the job ran out of host memory
    action: 'Ask for more memory (--mem, or the pod limit) or use less: fewer data loader workers, less prefetching and offloading. Compare MaxRSS with ReqMem in sacct; this is not GPU memory.'

  # Numerics. A job.loss glyph blames no rank, since the printer is only the rank that logs.
  job.loss.nan:
    subject: job
    category: numerics
    role: cause
    severity: error
    hardware: false
    summary: the loss or the gradient norm became NaN or infinite
    action: Resume from a checkpoint before the divergence, with a lower learning rate, gradient clipping or bf16, and look at the batches of that step.
  job.loss.overflow:
    subject: job
    category: numerics
    role: cause
    severity: warning
    hardware: false
    summary: a step was skipped because its gradients overflowed
    action: A few are normal while the loss scale settles. If the scale keeps falling, use bf16 or a lower learning rate.
  job.loss.scale_floor:
    subject: job
    category: numerics
    role: cause
    severity: fatal
    hardware: false
    summary: gradients still overflow at the lowest loss scale
    action: The model has diverged or does not fit fp16. Resume from an earlier checkpoint with bf16 or a lower learning rate.
  job.nan:
    subject: job
    category: numerics
    role: cause
    severity: fatal
    summary: a rank found NaN or infinity in its own numbers
    action: Replay the step from the last checkpoint on other nodes. If it recurs, the data or the model is at fault; if it stays with this GPU, drain the node and run dcgmi diag -r 3.

  # The network.
  job.net.port_down:
    subject: job
    category: fabric
    role: cause
    severity: error
    hardware: true
    summary: an RDMA port went down
    action: Drain the node and resume without it. Check the port with ibstat and mlxlink, then reseat or replace its cable or transceiver.
  job.net.adapter_fault:
    subject: job
    category: fabric
    role: cause
    severity: error
    hardware: true
    summary: an RDMA adapter reported a fatal error
    action: 'Drain the node and resume without it. Read the adapter''s health report with dmesg -T, then reset it or update its firmware, and replace it if this recurs.'
  job.net.protection:
    subject: job
    category: fabric
    role: cause
    severity: error
    hardware: false
    summary: an RDMA adapter was denied access to local memory
    action: 'GPUDirect RDMA is most likely blocked: check that PCIe ACS is off (lspci -vvv | grep ACSCtl) and that nvidia-peermem is loaded. Running with NCCL_NET_GDR_LEVEL=LOC confirms it.'
