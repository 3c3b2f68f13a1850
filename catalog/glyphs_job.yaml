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
  job.heartbeat_missed:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: a rank stopped sending heartbeats to its monitor
    action: 'Ranks that wait for a hung one miss theirs too. Take the stacks with py-spy dump --pid PID, and read the nodes'' kernel logs from the last step.'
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
    summary: the connection to a peer was lost or refused
    action: 'The peer had most likely exited. Read the end of its output, and its host''s kernel log with dmesg -T. At start-up, check instead that the nodes can reach each other on the interface in NCCL_SOCKET_IFNAME.'
  job.rendezvous.unreachable:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: the rendezvous endpoint was unreachable or never started
    action: 'Check that the first node''s launcher started and stayed up, and that MASTER_ADDR and MASTER_PORT (or --rdzv-endpoint) name it on every node. Test the way there with nc -z ADDRESS PORT.'
  job.rendezvous.unresolved:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: 'the rendezvous host''s name did not resolve'
    action: 'Run getent hosts $MASTER_ADDR where the error was printed. In Kubernetes the name exists only while the master''s pod is up, so check that pod and make the workers wait for it.'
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
    summary: an RDMA transfer failed at the peer or on the way to it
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
    summary: the scheduler or the launcher lost a node of the job
    action: Requeue the job without that node. To learn why it went, read its BMC log (ipmitool sel elist), the end of its previous boot (journalctl -k -b -1) and sinfo -R, or for a pod kubectl describe pod.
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
    action: 'Find the sender: sacct -j JOB -o State%30 or kubectl describe pod tells of a cancellation, time limit or eviction. Signal 1 (SIGHUP) is a closed terminal: nohup does not protect torchrun, so use tmux or setsid. If the job had gone quiet before, it was hung: next time take the stacks first with py-spy dump --pid PID.'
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
  job.net.local_error:
    subject: job
    category: fabric
    role: cause
    severity: error
    summary: an RDMA transfer failed in the local adapter
    action: 'Read this host''s kernel log with dmesg -T for a fault of the adapter, and test it against a healthy node with ib_write_bw. If both are clean, check that every rank runs the same NCCL version and settings.'
  job.net.setup:
    subject: job
    category: fabric
    role: cause
    severity: error
    summary: an RDMA adapter refused to set up a connection
    action: 'Run ulimit -l and ibv_devinfo (on EFA, fi_info -p efa) inside the job on that host, and compare them and the RDMA libraries with a healthy node''s. Read dmesg -T for a fault of the adapter.'
  job.net.address:
    subject: job
    category: fabric
    role: cause
    severity: error
    hardware: false
    summary: an RDMA connection could not be given its address
    action: Unset NCCL_IB_GID_INDEX, or pick the RoCE v2 entry from show_gids. Check with ibv_devinfo that NCCL_IB_HCA names active ports of one kind on every node.
  job.net.interface:
    subject: job
    category: application
    role: cause
    severity: fatal
    hardware: false
    summary: the job found no network interface or host by the name that it was given
    action: Set NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME to an interface that ip addr shows on every node, and check that MASTER_ADDR resolves there.
  job.net.memlock:
    subject: job
    category: application
    role: cause
    severity: error
    hardware: false
    summary: memory could not be pinned for RDMA
    action: Run ulimit -l inside the job; it should say unlimited. Set LimitMEMLOCK=infinity for slurmd, or give the container --ulimit memlock=-1 or IPC_LOCK.
  job.net.port_in_use:
    subject: job
    category: application
    role: cause
    severity: fatal
    hardware: false
    summary: the port for the rendezvous was already in use
    action: 'Choose another MASTER_PORT, for instance one derived from the job''s id, or end the process that ss -ltnp shows on it.'

  # Communication errors that give no reason, or that the program brought about.
  job.comm.error:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: the communication library reported an error
    action: 'The reason is in the line after "Last error:", or in an earlier warning from this rank or a peer. If there is none, rerun with NCCL_DEBUG=WARN.'
  job.comm.misuse:
    subject: job
    category: application
    role: symptom
    severity: error
    hardware: false
    summary: NCCL was called in a way that it does not allow
    action: Rerun with NCCL_DEBUG=WARN, which prints what was wrong. Check that each rank selects its own GPU before its first collective.
  job.collective.mismatch:
    subject: job
    category: application
    role: cause
    severity: fatal
    hardware: false
    summary: ranks disagreed on a collective or on the model
    action: 'Make every rank run the same collectives in the same order on tensors of the same shape: look for branches on the rank or on the data. TORCH_DISTRIBUTED_DEBUG=DETAIL names the call that differs.'

  # GPUs.
  job.gpu.oom:
    subject: job
    category: gpu-oom
    role: cause
    severity: error
    hardware: false
    summary: a GPU ran out of memory
    action: Lower the batch size or sequence length, or turn on activation checkpointing or more sharding. If much memory is reserved but unallocated, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.
  job.gpu.no_memory:
    subject: job
    category: gpu-oom
    role: cause
    severity: error
    hardware: false
    summary: a GPU library could not allocate memory
    action: 'Leave more memory outside the framework''s own allocator, and look for another process on that GPU with nvidia-smi. If memory is free, read dmesg -T for an Xid: a broken GPU can say this too.'
  job.gpu.ecc:
    subject: job
    category: gpu-memory
    role: cause
    severity: fatal
    hardware: true
    summary: a GPU had an uncorrectable memory error
    action: Drain the node and resume from the last checkpoint without it. Reset the GPU, and replace it if nvidia-smi -q -d ROW_REMAPPER shows a failure or the error recurs.
  job.gpu.nvlink:
    subject: job
    category: nvlink
    role: cause
    severity: fatal
    hardware: true
    summary: a GPU had an uncorrectable NVLink error
    action: Drain the node and resume without it. Find the link with nvidia-smi nvlink -e and the Xids and SXids in dmesg -T, then reset the GPUs and switches together.
  job.gpu.peer_access:
    subject: job
    category: nvlink
    role: symptom
    severity: error
    summary: 'a GPU could not reach a peer''s memory over NVLink'
    action: This also follows the sudden death of a peer, so look for a rank that died first. If none did, look for Xids and SXids with dmesg -T, and run nvidia-smi nvlink -e.
  job.gpu.fabric_not_ready:
    subject: job
    category: nvlink
    role: cause
    severity: fatal
    summary: the NVLink fabric was not ready for use
    action: Run systemctl status nvidia-fabricmanager on that host, and read /var/log/fabricmanager.log. It must be running, at exactly the version of the driver.
  job.gpu.lost:
    subject: job
    category: gpu-off-bus
    role: cause
    severity: fatal
    hardware: true
    summary: a GPU stopped answering
    action: Drain the node and resume without it. Confirm with dmesg -T (Xid 79) and lspci, then power-cycle it.
  job.gpu.missing:
    subject: job
    category: gpu-off-bus
    role: cause
    severity: error
    summary: a node has fewer GPUs than the scheduler expects
    action: Compare nvidia-smi -L and lspci with a healthy peer, and read dmesg -T. If every GPU is there, correct gres.conf.
  job.gpu.hang:
    subject: job
    category: gpu-firmware
    role: cause
    severity: fatal
    summary: a GPU hung
    action: 'Read that host''s kernel log with dmesg -T for the timeout and the reset. If the hang follows the job to other nodes, suspect its kernels; if it stays here, drain the node.'
  job.gpu.failure:
    subject: job
    category: unknown
    role: cause
    severity: fatal
    summary: a GPU call failed without saying why
    action: 'Read that host''s kernel log with dmesg -T: an Xid at that time tells hardware from software. With none, rerun on other nodes with CUDA_LAUNCH_BLOCKING=1, and run dcgmi diag -r 3 on this one.'
  job.gpu.unavailable:
    subject: job
    category: unknown
    role: cause
    severity: error
    summary: no usable GPU was found
    action: Run nvidia-smi inside the job on that host. If it works, check the GPU request, CUDA_VISIBLE_DEVICES and the compute mode; if not, read dmesg -T and drain the node.
  job.gpu.bad_access:
    subject: job
    category: application
    role: cause
    severity: fatal
    hardware: false
    summary: a GPU kernel made an illegal access or ran an illegal instruction
    action: Rerun with CUDA_LAUNCH_BLOCKING=1 or under compute-sanitizer to find the kernel. Suspect the GPU only if different jobs fail on this one alone; then run dcgmi diag -r 3.
  job.gpu.assert:
    subject: job
    category: application
    role: cause
    severity: fatal
    hardware: false
    summary: an assertion failed in a GPU kernel
    action: Most often an index is out of range, such as a token id or a label. Rerun that batch with CUDA_LAUNCH_BLOCKING=1, or on the CPU, to see the call.
  job.gpu.assignment:
    subject: job
    category: application
    role: cause
    severity: fatal
    hardware: false
    summary: a rank was given a GPU that is taken or does not exist
    action: 'Start no more processes on a node than it has GPUs, and select each one''s device by LOCAL_RANK. Check CUDA_VISIBLE_DEVICES and the job''s GPU request.'
  job.gpu.version:
    subject: job
    category: application
    role: cause
    severity: fatal
    hardware: false
    summary: the program, its GPU libraries and the driver do not fit together
    action: Compare nvidia-smi on that host with the CUDA version and GPU architectures that the program was built for. Change the image or the driver; after a driver upgrade, reboot.

  # Wrong and slow results.
  job.wrong_result:
    subject: job
    category: numerics
    role: cause
    severity: error
    hardware: true
    summary: a computation gave a different result when it was repeated
    action: Suspect silent data corruption. Drain the node, run dcgmi diag -r 3 on it, and resume from a checkpoint older than the first wrong result.
  job.replicas_differ:
    subject: job
    category: numerics
    role: cause
    severity: fatal
    summary: replicas of the model no longer hold the same weights
    action: Replay from the last checkpoint on other nodes. If they differ again, the program is at fault; if not, run dcgmi diag -r 3 on the node whose replica stood apart.
  job.loss.spike:
    subject: job
    category: numerics
    role: cause
    severity: error
    hardware: false
    summary: the loss or the gradient norm jumped
    action: Resume from a checkpoint before the jump, skipping those batches or with a lower learning rate.
  job.straggler:
    subject: job
    category: unknown
    role: cause
    severity: warning
    summary: some ranks ran slower than their peers
    action: Compare nvidia-smi -q -d PERFORMANCE,TEMPERATURE on their hosts with a healthy one, and leave them out of the next run if they stay slow.

  # Storage.
  job.storage.full:
    subject: job
    category: storage
    role: cause
    severity: error
    hardware: false
    summary: a file system was full or over its quota
    action: Run df -h, df -i and lfs quota on the path that failed, which may be /tmp or a cache. Free space, raise the quota or write elsewhere. If it was a checkpoint, resume from the one before.
  job.storage.write_failed:
    subject: job
    category: storage
    role: cause
    severity: error
    hardware: false
    summary: a checkpoint could not be written
    action: 'The volume is most likely full or over its quota: check with df -h, and if it is not, read dmesg -T. Resume from the checkpoint before this one.'
  job.storage.keeper_lost:
    subject: job
    category: storage
    role: cause
    severity: error
    summary: the process that was writing a checkpoint died
    action: Resume from the checkpoint before this one. Look in that host's kernel log, with dmesg -T, for the out-of-memory killer; otherwise find who sent the signal.
  job.storage.io:
    subject: job
    category: storage
    role: cause
    severity: error
    summary: a file system failed a read or a write
    action: 'Read that host''s kernel log with dmesg -T for disk, NFS or Lustre errors. If other hosts fail too, it is the file server; if only this one does, drain it and check its disk or mount.'
  job.storage.locks:
    subject: job
    category: storage
    role: cause
    severity: error
    hardware: false
    summary: a file system did not grant a lock
    action: Mount Lustre with -o flock, or check the lock service of NFS. Otherwise move what takes locks, such as HF_HOME or TRITON_CACHE_DIR, to a local disk.
  job.storage.corrupt:
    subject: job
    category: storage
    role: cause
    severity: error
    hardware: false
    summary: a checkpoint or data file is truncated or corrupt
    action: It was most likely cut short while being written. Resume from an earlier checkpoint or fetch the file again, and write under a temporary name before renaming.
  job.storage.object_store:
    subject: job
    category: storage
    role: cause
    severity: error
    hardware: false
    summary: an object store failed a request
    action: 'Check the store''s status and request limits. Retry with a longer back-off, and stage data on local disks.'

  # Limits, crashes and launches.
  job.shm:
    subject: job
    category: application
    role: cause
    severity: error
    hardware: false
    summary: shared memory (/dev/shm) was too small
    action: 'Give the container more: --shm-size or --ipc=host, or in Kubernetes an emptyDir with medium Memory at /dev/shm. On a bare host, look for leftovers with df -h /dev/shm.'
  job.limit:
    subject: job
    category: application
    role: cause
    severity: error
    hardware: false
    summary: the job hit its limit on open files or threads
    action: 'Raise ulimit -n and ulimit -u, or the container''s limit on pids, or use fewer data loader workers. If the count grows with time, look for a leak.'
  job.library:
    subject: job
    category: application
    role: cause
    severity: error
    hardware: false
    summary: a native library is missing or is of the wrong version
    action: Run ldd on the module that failed to load, inside the job on that host. Install builds made for the same PyTorch and CUDA versions on every node.
  job.crash:
    subject: job
    category: unknown
    role: cause
    severity: fatal
    summary: a process crashed in native code
    action: Read the stack that follows, or the core with coredumpctl. If the crash follows the job to other nodes it is a bug; if it stays on this host, look for memory errors with dmesg -T.
  job.loader_timeout:
    subject: job
    category: unknown
    role: cause
    severity: fatal
    summary: the data loader delivered no batch in time
    action: 'Read that host''s kernel log with dmesg -T for a file server that stopped answering, and take the workers'' stacks with py-spy dump --pid PID.'
  job.launch_failed:
    subject: job
    category: application
    role: cause
    severity: error
    hardware: false
    summary: the program or its container could not be started
    action: Check that the command, the working directory and the image exist and can be read on every node.
  job.request_refused:
    subject: job
    category: application
    role: cause
    severity: error
    hardware: false
    summary: the job asked for resources that it could not be given
    action: 'Compare the tasks, CPUs, GPUs and memory that srun or mpirun asks for with the job''s allocation (scontrol show job JOB) or its host file, and with the partition''s limits.'
  job.setup_failed:
    subject: job
    category: unknown
    role: cause
    severity: error
    summary: a node failed to prepare the job
    action: 'Read slurmd''s log on that node, and check its prolog and that its spool folder (SlurmdSpoolDir) exists, has space and allows programs to run. If every node fails, check the script''s #! line too.'
  job.credential:
    subject: job
    category: unknown
    role: cause
    severity: error
    hardware: false
    summary: 'a node answered, but rejected the job''s credential'
    action: 'Compare that node''s clock with the controller''s (chronyc tracking), and look in slurmd''s log for a slow prolog: a credential lasts 120 s by default. If it was invalid, compare the MUNGE keys.'
  job.mpi_start:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: 'MPI could not start on the job''s nodes'
    action: 'The reason is usually just above. Under mpirun, check that each node''s name resolves, that ssh reaches it and that it has the same MPI. Under srun, check --mpi against srun --mpi=list.'
  job.relayed:
    subject: job
    category: application
    role: symptom
    severity: error
    hardware: false
    summary: an exception was passed on from another process
    action: Read the original traceback, which follows this line.
  job.node_unresponsive:
    subject: job
    category: unknown
    role: symptom
    severity: warning
    summary: a node did not answer the scheduler
    action: 'If it does not come back, read its BMC log with ipmitool sel elist. If it does, read its kernel log and slurmd''s log for that time.'
  job.node_refused:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: a node could not start the job
    action: 'Read slurmd''s log on that node and its reason in sinfo -R, and requeue the job without it.'
