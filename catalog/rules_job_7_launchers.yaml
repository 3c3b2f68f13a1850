# torchrun, DeepSpeed, Accelerate, MPI, Ray, Kubernetes and the shell.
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
    source: Accelerate logs in bug reports

  - glyph: job.exit
    words: noticed rank
    pattern: 'noticed that process rank (?P<value_rank>\d+) with PID (?:0|(?P<value_target_pid>\d+)) on node (?P<value_host>\S+)(?: exited on(?: signal (?P<value_signal>\d+))?)?'
    match: mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 9 (Killed).
    no_match: mpirun noticed that the job aborted
    source: Open MPI source

  - glyph: job.exit
    words: running pid at
    pattern: '= +(?:RANK (?P<value_rank>\d+) )?PID (?P<value_target_pid>\d+) RUNNING AT (?P<value_host>\S+)'
    match: =   RANK 3 PID 4101 RUNNING AT n2
    no_match: PID 4101 is running at nice 5
    source: MPICH source

  - glyph: job.exit
    words: python|torchrun|deepspeed|accelerate|killed|segmentation|aborted|bus line
    pattern: 'line \d+: +(?P<value_target_pid>\d+) (?P<value_signal>Killed|Segmentation fault|Aborted|Bus error|Terminated|Illegal instruction|Floating point exception) +(?:\(core dumped\) +)?.*\b(?:python|torchrun|deepspeed|accelerate|srun|mpirun)'
    match: 'slurm_script: line 31: 4101 Killed                  python3 train.py'
    no_match: 'backup.sh: line 3: 4101 Killed                  tar cf a.tar home'
    source: bash

  - glyph: job.host_oom
    words: memory running low
    pattern: '(?:killed due to the node running low on memory|node was running low on memory)(?:.*?\(IP: (?P<value_host>[^,]+),)?'
    match: 'ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.'
    no_match: the node is running low on disk
    source: Ray source

  - glyph: job.node_failure
    words: dead marked heartbeats
    pattern: '(?:address: (?P<value_hosts>[^\s,]+) .*?)?has been marked dead because the detector has missed too many heartbeats'
    match: 'The node with node id: 5f2c and address: 10.0.0.7 and node name: 10.0.0.7 has been marked dead because the detector has missed too many heartbeats from it.'
    no_match: peer has been marked dead
    source: Ray source

  - glyph: job.exit
    words: died actor|worker unexpectedly|unexpected
    pattern: 'The (?:actor|worker) died unexpectedly|A worker died or was killed while executing a task(?:.*?Worker IP address: (?P<value_host>\S+))?(?:.*?Worker PID: (?P<value_target_pid>\d+))?'
    match: 'ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task.'
    no_match: worker process 4101 exited with code 0
    source: Ray source
