# torchrun, DeepSpeed, Accelerate, MPI, Ray, vLLM, JAX, containers, Kubernetes and the shell.
rules:
  - glyph: job.exit
    words: exitcode failed
    pattern: 'failed \(exitcode: (?P<value_code>-?\d+)\) local_rank: (?P<value_local_rank>\d+) \(pid: (?P<value_target_pid>\d+)\)'
    match: 'failed (exitcode: -9) local_rank: 0 (pid: 33902) of binary: /usr/bin/python3'
    no_match: '  exitcode  : -9 (pid: 33902)'
    source: PyTorch source

  - glyph: job.teardown
    words: closing signal sending
    pattern: 'Sending process (?P<value_target_pid>\d+) closing signal (?P<value_signal>\w+)'
    match: Sending process 33903 closing signal SIGTERM
    no_match: Sending signal SIGTERM to process 33903
    source: PyTorch source

  - glyph: job.force_kill
    words: forcefully shutdown
    pattern: 'Unable to shutdown process (?P<value_target_pid>\d+) via \S+ forcefully exit'
    match: Unable to shutdown process 26106 via Signals.SIGTERM, forcefully exiting via Signals.SIGKILL
    no_match: Unable to shutdown process %s via %s, forcefully exiting via %s
    source: PyTorch source

  - glyph: job.signalled
    words: SignalException|death signal
    pattern: 'SignalException: Process \d+ got signal: (?P<value_signal>1)\b|Received (?:Signals\.)?(?P<value_signal>1|SIGHUP) death signal'
    meaning: the launcher got SIGHUP, as when its terminal closes
    match: Received 1 death signal, shutting down workers
    no_match: Received 15 death signal, shutting down workers
    source: PyTorch source

  - glyph: job.signalled
    words: death signal
    pattern: 'Received (?:Signals\.)?(?P<value_signal>\w+) death signal'
    match: Received 15 death signal, shutting down workers
    no_match: Received signal 15; terminating.
    source: PyTorch source

  - glyph: job.signalled
    words: SignalException
    pattern: 'SignalException: Process \d+ got signal: (?P<value_signal>\d+)'
    match: 'torch.distributed.elastic.multiprocessing.api.SignalException: Process 30808 got signal: 15'
    no_match: 'raise SignalException(f"Process {os.getpid()} got signal: {sigval}", sigval=sigval)'
    source: PyTorch source

  - glyph: job.signalled
    words: KeyboardInterrupt
    pattern: '(?:^|[:\])] ?)KeyboardInterrupt:?\s*$'
    match: KeyboardInterrupt
    no_match: 'except KeyboardInterrupt:'
    source: CPython

  - glyph: job.restart
    words: restart worker group
    pattern: '\d+/\d+ attempts left; will restart worker group|Detected \d+ new nodes from group_rank=\d+; will restart worker group'
    match: '[default] Worker group FAILED. 2/3 attempts left; will restart worker group'
    no_match: 'max_restarts : 3'
    source: PyTorch source

  - glyph: job.finished
    words: worker group finished
    pattern: 'worker group successfully finished'
    match: '[default] worker group successfully finished. Waiting 300 seconds for other agents to finish.'
    no_match: '[default] starting workers for entrypoint: python'
    source: PyTorch source

  - glyph: job.exit
    words: terminated process signal|code
    pattern: '(?:Exception: |Error: )process (?P<value_local_rank>\d+) terminated with (?:signal (?P<value_signal>\w+)|exit code (?P<value_code>\d+))'
    match: 'torch.multiprocessing.spawn.ProcessExitedException: process 2 terminated with signal SIGKILL'
    no_match: 'process 2 terminated with the following error:'
    source: PyTorch source

  - glyph: job.teardown
    words: subprocess killing
    pattern: 'Killing subprocess (?P<value_target_pid>\d+)'
    match: '[INFO] [launch.py:319:sigkill_handler] Killing subprocess 4101'
    no_match: Killing process 4101 (python) with signal SIGKILL.
    source: DeepSpeed source

  - glyph: job.exit
    words: exits return
    pattern: 'exits with return code = (?P<value_code>-?\d+)'
    match: '[ERROR] [launch.py:325:sigkill_handler] [''python'', ''-u'', ''train.py''] exits with return code = -9'
    no_match: Process 4101 exits successfully.
    source: DeepSpeed source

  - glyph: job.finished
    words: exits successfully
    pattern: 'Process \d+ exits successfully'
    match: '[INFO] [launch.py:351:main] Process 4101 exits successfully.'
    no_match: Process 4101 exited
    source: DeepSpeed source

  - glyph: job.exit
    words: CalledProcessError
    pattern: 'CalledProcessError: Command ''\[''[^'']*(?:python|torchrun|deepspeed)[^'']*'', .*(?:returned non-zero exit status (?P<value_code>\d+)|died with <Signals\.(?P<value_signal>\w+))'
    match: 'subprocess.CalledProcessError: Command ''[''/usr/bin/python3'', ''train.py'']'' died with <Signals.SIGKILL: 9>.'
    no_match: 'subprocess.CalledProcessError: Command ''[''ninja'', ''-v'']'' returned non-zero exit status 1.'
    source: 'CPython''s subprocess, which Accelerate launches with'

  - glyph: job.exit
    words: noticed rank
    pattern: 'noticed that process rank (?P<value_rank>\d+) with PID (?:0|(?P<value_target_pid>\d+)) on node (?P<value_host>\S+)(?: exited on(?: signal (?P<value_signal>\d+))?)?'
    match: mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 9 (Killed).
    no_match: mpirun noticed that the job aborted
    source: Open MPI logs in bug reports

  - glyph: job.exit
    words: detected processes exited zero
    pattern: 'detected that one or more processes exited with non-zero status'
    match: mpirun detected that one or more processes exited with non-zero status, thus causing
    no_match: '2 processes exited with non-zero status'
    source: Open MPI logs in bug reports

  - glyph: job.exit
    words: process name
    pattern: '^\s*Process name: \[(?:\[\d+,\d+\]|[\w.-]+@\d+),(?P<value_rank>\d+)\]\s*$'
    match: '  Process name: [[4100,1],3]'
    no_match: 'Process name: python3'
    source: 'Open MPI logs in bug reports; version 5''s form is unverified'

  - glyph: job.exit
    words: running pid at
    pattern: '= +(?:RANK (?P<value_rank>\d+) )?PID (?P<value_target_pid>\d+) RUNNING AT (?P<value_host>\S+)'
    match: =   RANK 3 PID 4101 RUNNING AT n2
    no_match: PID 4101 is running at nice 5
    source: MPICH logs in bug reports

  - glyph: job.exit
    words: killed|segmentation|aborted|bus|terminated|illegal|floating line
    pattern: 'line \d+: +(?P<value_target_pid>\d+) (?P<value_signal>Killed|Segmentation fault|Aborted|Bus error|Terminated|Illegal instruction|Floating point exception) +(?:\(core dumped\) +)?.*\b(?:python|torchrun|deepspeed|accelerate|srun|mpirun|singularity|apptainer|enroot)'
    match: 'slurm_script: line 31: 4101 Killed                  python3 train.py'
    no_match: 'backup.sh: line 3: 4101 Killed                  tar cf a.tar home'
    source: bash

  - glyph: job.host_oom
    words: running|ip node memory
    pattern: '(?:killed due to the node running low on memory.*?)?Memory on the node \(IP: (?P<value_host>[[:xdigit:].:]+)[,)]|killed due to the node running low on memory'
    match: 'ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.'
    no_match: the node is running low on disk
    source: Ray logs in bug reports

  - glyph: job.host_oom
    words: pressure workers killed
    pattern: '\b[1-9]\d* Workers \(tasks / actors\) killed due to memory pressure \(OOM\)(?:.*?\bIP: (?P<value_host>[[:xdigit:].:]+)\))?'
    match: '2 Workers (tasks / actors) killed due to memory pressure (OOM), 0 Workers crashed due to other reasons at node (ID: 5f2c, IP: 10.0.0.7)'
    no_match: '0 Workers (tasks / actors) killed due to memory pressure (OOM), 1 Workers crashed'
    source: Ray logs in bug reports

  - glyph: job.node_failure
    words: dead marked heartbeats|mistakenly
    pattern: '(?:\b(?:address|ip): (?P<value_hosts>[^\s,]+) .*?)?has been marked dead because the (?:detector|monitor) has missed too many heartbeats|node manager has mistakenly been marked as dead'
    match: 'The node with node id: 5f2c and address: 10.0.0.7 and node name: 10.0.0.7 has been marked dead because the detector has missed too many heartbeats from it.'
    no_match: peer has been marked dead
    source: Ray logs in bug reports

  - glyph: job.exit
    words: died actor|worker unexpectedly|unexpected
    pattern: 'The (?:actor|worker) died unexpectedly|A worker died or was killed while executing a task(?:.*?Worker IP address: (?P<value_host>\S+))?(?:.*?Worker PID: (?P<value_target_pid>\d+))?'
    match: 'ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task.'
    no_match: worker process 4101 exited with code 0
    source: Ray logs in bug reports

  - glyph: job.relayed
    words: RayTaskError|ProcessRaisedException
    pattern: 'ray\.exceptions\.RayTaskError(?:\(\w+\))?: |\.ProcessRaisedException:'
    match: 'ray.exceptions.RayTaskError(ValueError): ray::Trainer.step() (pid=4101, ip=10.0.0.7)'
    no_match: 'except ray.exceptions.RayTaskError as error:'
    source: 'PyTorch source; Ray''s wording is unverified'

  - glyph: job.exit
    words: child pid terminated code
    pattern: '\[rank: (?P<value_rank>\d+)\] Child process with PID (?P<value_target_pid>\d+) terminated with code (?P<value_code>-?\d+)'
    match: '[rank: 1] Child process with PID 4101 terminated with code -9. Forcefully terminating all other processes to avoid zombies'
    no_match: Child process 4101 terminated with code 0
    source: Lightning source

  - glyph: job.exit
    words: ssh exited code
    pattern: 'pdsh@\S+ (?P<value_host>[^\s:]+): ssh exited with exit code (?P<value_code>[1-9]\d*)'
    match: 'pdsh@n1: n2: ssh exited with exit code 1'
    no_match: ssh exited with exit code 0
    source: pdsh output in manuals and bug reports

  - glyph: job.exit
    words: exited due rank
    pattern: 'has exited due to process rank (?P<value_rank>\d+) with PID (?:0|(?P<value_target_pid>\d+)) on(?: node (?P<value_host>\S+))?'
    match: mpirun has exited due to process rank 3 with PID 0 on node n2 exiting improperly.
    no_match: mpirun has exited
    source: Open MPI logs in bug reports

  - glyph: job.exit
    words: mpi abort invoked
    pattern: 'MPI_ABORT was invoked on rank (?P<value_rank>\d+) in communicator MPI_COMM_WORLD'
    match: MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD
    no_match: 'NOTE: invoking MPI_ABORT causes Open MPI to kill all MPI processes.'
    source: Open MPI logs in bug reports

  - glyph: job.node_failure
    words: remote daemon node
    pattern: 'Remote daemon: \[\S+\] on node (?P<value_hosts>\S+)'
    match: '  Remote daemon: [[4100,0],1] on node n2'
    no_match: '  HNP daemon   : [[4100,0],0] on node n1'
    source: Open MPI logs in bug reports

  - glyph: job.peer.lost
    words: MPI disconnected
    pattern: 'An MPI communication peer process has unexpectedly disconnected'
    match: An MPI communication peer process has unexpectedly disconnected.  This
    no_match: MPI peer disconnected
    source: Open MPI logs in bug reports

  - glyph: job.peer.lost
    words: peer host
    pattern: '^\s*Peer host: +(?P<value_peer>[\w.-]+)\s*$'
    match: '  Peer host:  n2'
    no_match: 'Peer host: n2 is up'
    source: Open MPI logs in bug reports

  - glyph: job.mpi_start
    words: ORTE|PRTE|MPI daemons|daemon|init
    pattern: '\b[OP]RTE (?:was unable to reliably start one or more daemons|does not know how to route a message to the specified daemon)|\*\*\* An error occurred in MPI_Init'
    match: ORTE was unable to reliably start one or more daemons.
    no_match: '*** An error occurred in MPI_Allreduce'
    source: Open MPI logs in bug reports

  - glyph: job.request_refused
    words: slots enough
    pattern: 'There are not enough slots available in the system to satisfy the \d'
    match: There are not enough slots available in the system to satisfy the 8 slots
    no_match: not enough slots in the table
    source: Open MPI logs in bug reports

  - glyph: job.launch_failed
    words: unable specified
    pattern: '\b(?:mpirun|mpiexec|orterun|prterun) was unable to (?:find|launch|start) the specified (?:executable|application)'
    match: mpirun was unable to find the specified executable file, and therefore
    no_match: was unable to find the specified user
    source: Open MPI logs in bug reports

  - glyph: job.peer.lost
    words: horovod shut
    pattern: 'Error: +Horovod has been shut down'
    match: 'HorovodInternalError: Horovod has been shut down. This was caused by an exception on one of the ranks'
    no_match: Horovod has been shut down cleanly
    source: Horovod source

  - glyph: job.exit
    words: proc|EngineCore|VllmWorkerProcess died|encountered
    pattern: '(?:Worker proc VllmWorker-(?P<value_rank>\d+)|(?:Worker|Engine core) proc \S+) died unexpectedly|Worker VllmWorkerProcess pid (?P<value_target_pid>\d+) died, exit code: (?P<value_code>-?\d+)|EngineDeadError: EngineCore encountered'
    match: Worker proc VllmWorker-3 died unexpectedly, shutting down executor.
    no_match: The worker process died unexpectedly
    source: vLLM logs in bug reports; the wording with a pid is unverified

  - glyph: job.wait.timeout
    words: RPC TimeoutError
    pattern: 'TimeoutError: RPC call to \w+ timed out'
    match: 'TimeoutError: RPC call to execute_model timed out.'
    no_match: 'raise TimeoutError(f"RPC call to {method} timed out.")'
    source: vLLM logs in bug reports

  - glyph: job.peer.lost
    words: heartbeats unhealthy
    pattern: 'tasks are unhealthy \(stopped sending heartbeats\)'
    match: 'UNAVAILABLE: The following tasks are unhealthy (stopped sending heartbeats):'
    no_match: node is unhealthy, stopped sending heartbeats
    source: 'JAX''s documentation'

  - glyph: job.exit
    words: heartbeat task timeout
    pattern: 'Task /job:\w+/replica:0/task:(?P<value_rank>\d+) heartbeat timeout'
    match: 'UNAVAILABLE: Task /job:jax_worker/replica:0/task:3 heartbeat timeout.'
    no_match: task 3 heartbeat timeout is 100 s
    source: JAX logs in bug reports

  - glyph: job.rendezvous.unreachable
    words: XlaRuntimeError|JaxRuntimeError connect
    pattern: 'RuntimeError: DEADLINE_EXCEEDED: Connect\(\) timed out'
    match: 'XlaRuntimeError: DEADLINE_EXCEEDED: Connect() timed out after 300 with 1 attempts.'
    no_match: connect() timed out
    source: JAX logs in bug reports

  - glyph: job.wait.timeout
    words: deadline|termination exceeded barrier|consistent
    pattern: 'DEADLINE_EXCEEDED: Barrier timed out|Termination timeout .*of (?P<value_ran_s>\d+) seconds exceeded\. Exiting to ensure a consistent'
    match: 'XlaRuntimeError: DEADLINE_EXCEEDED: Barrier timed out. Barrier_id: sync0.'
    no_match: 'DEADLINE_EXCEEDED: context deadline exceeded'
    source: JAX logs in bug reports; XLA source

  - glyph: job.peer.lost
    words: JAX fatal
    pattern: 'Terminating process because the JAX distributed service detected fatal errors'
    match: 'client.h:77] Terminating process because the JAX distributed service detected fatal errors.'
    no_match: JAX distributed service started
    source: 'JAX''s documentation'

  - glyph: job.host_oom
    words: OOMKilled reason
    pattern: '(?:^|\s)Reason: +OOMKilled\s*$'
    match: '      Reason:       OOMKilled'
    no_match: '"OOMKilled": false,'
    source: unverified

  - glyph: job.preempted
    words: evicted|preempted|preempting|PreemptionByScheduler|resource reason|warning|normal|message
    pattern: '(?:^|\s)(?:Reason: +(?:Evicted|Preempt\w+)\s*$|Message: +The node was low on resource: |(?:Warning +Evicted|Normal +Preempted) +\d)'
    match: 'Reason:           Evicted'
    no_match: 'eviction manager: no pods were evicted'
    source: unverified

  - glyph: job.failed
    words: replica because failed
    pattern: '\wJob \S+ (?:is |has )?failed because \d+ \w+ replica\(s\) failed'
    match: PyTorchJob llama is failed because 1 Worker replica(s) failed.
    no_match: PyTorchJob llama is restarting because 1 Worker replica(s) failed.
    source: Kubeflow source and logs

  - glyph: job.launch_failed
    words: fatal container|image
    pattern: 'FATAL: +(?:container creation failed|While checking container encryption|could not open image)'
    match: 'FATAL:   container creation failed: mount source /data doesn''t exist'
    no_match: 'FATAL: container is not running'
    source: Apptainer logs in bug reports

  - glyph: job.exit
    words: dumped core
    pattern: '(?:^|^ *\d+: |\]: ?)(?P<value_signal>Segmentation fault|Aborted|Bus error|Illegal instruction) \(core dumped\)\s*$'
    match: Segmentation fault (core dumped)
    no_match: Main process exited, code=dumped, status=11/SEGV
    source: bash

  - glyph: job.exit
    words: killed
    pattern: '(?:^|^ *\d+: |\]:? ?)(?P<value_signal>Killed)\s*$'
    match: Killed
    no_match: Killed process 4101 (python)
    source: bash
