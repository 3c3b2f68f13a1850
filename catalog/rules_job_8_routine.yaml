# Lines that name no fault. They come last, because an error may be wrapped in one or glued to its end.
rules:
  - glyph: job.aftermath
    words: asynchronous|inconsistency NCCL|entire
    pattern: 'Some NCCL operations have failed or timed out|To avoid (?:this |data )inconsistency, we are taking the entire process down'
    match: '[Rank 1] To avoid data inconsistency, we are taking the entire process down.'
    no_match: NCCL operations are asynchronous
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: communicator aborted
    pattern: 'NCCL communicator was aborted'
    match: 'RuntimeError: NCCL communicator was aborted on rank 3.'
    no_match: NCCL communicator was created
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: recorder|FlightRecorder|ProcessGroupNCCL|collective|TCPStore dump|trace
    pattern: 'Stack trace of the failed collective|ProcessGroupNCCL preparing to dump debug info|Observed flight recorder dump signal|Received a dump signal|Failed to check the "should dump" flag on TCPStore'
    match: Observed flight recorder dump signal from another rank via TCPStore.
    no_match: 'flight recorder buffer size: 2000'
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: ChildFailedError
    pattern: 'errors\.ChildFailedError:'
    match: 'torch.distributed.elastic.multiprocessing.errors.ChildFailedError: '
    no_match: raise ChildFailedError(
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: throwing terminate
    pattern: 'terminate called after throwing an instance of ''(?:c10|torch|gloo)::'
    match: 'terminate called after throwing an instance of ''c10::DistBackendError'''
    no_match: terminate called without an active exception
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: NCCL info
    pattern: 'NCCL INFO \S+:\d+ (?:\(\w+\) )?-> \d+'
    match: NCCL INFO transport/shm.cc:551 -> 2
    no_match: 'NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/IPC'
    source: NCCL source

  - glyph: job.aftermath
    words: asynchronously|blocking|dsa CUDA|HIP
    pattern: '(?:CUDA|HIP) kernel errors might be asynchronously reported|For debugging consider passing CUDA_LAUNCH_BLOCKING|Compile with .TORCH_USE_(?:CUDA|HIP)_DSA'
    match: Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.
    no_match: export CUDA_LAUNCH_BLOCKING=1
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: pos unexpected
    pattern: '\] \. unexpected pos \d+ vs \d+'
    match: 'RuntimeError: [enforce fail at inline_container.cc:603] . unexpected pos 7340212288 vs 7340212176'
    no_match: unexpected position
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: destroy|destroyed group
    pattern: 'destroy_process_group\(\) was not called before program exit|process group has NOT been destroyed before'
    match: 'WARNING: destroy_process_group() was not called before program exit, which can leak resources.'
    no_match: dist.destroy_process_group()
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: terminating|terminated|aborted StepId|step
    pattern: '(?:Terminating|Force Terminated) (?:StepId=|job step )\d|Job step aborted'
    match: 'srun: Terminating StepId=4100.0'
    no_match: launch task StepId=4100.0 request
    source: Slurm source

  - glyph: job.aftermath
    words: closure pair
    pattern: 'Application timeout caused pair closure'
    match: 'RuntimeError: Application timeout caused pair closure'
    no_match: pair closure
    source: Gloo source

  - glyph: job.aftermath
    words: willRetry
    pattern: 'ERROR failed to connect, willRetry=\d'
    match: '[gloo/transport/tcp/debug_logger.cc:9] ERROR failed to connect, willRetry=1, retry=1, retryLimit=3, rank=0, size=4'
    no_match: failed to connect, will retry
    source: Gloo source

  - glyph: job.aftermath
    words: aborted python fatal
    pattern: 'Fatal Python error: Aborted'
    match: 'Fatal Python error: Aborted'
    no_match: 'Fatal Python error: Bus error'
    source: 'CPython''s faulthandler'

  - glyph: job.aftermath
    words: RendezvousConnectionError|RendezvousTimeoutError|RendezvousClosedError
    pattern: 'has failed to (?:send a keep-alive heartbeat to|shutdown) the rendezvous .* due to an error of type \w|api\.RendezvousClosedError'
    match: 'The node ''n2_4101_0'' has failed to send a keep-alive heartbeat to the rendezvous ''job'' due to an error of type RendezvousTimeoutError.'
    no_match: 'except RendezvousClosedError:'
    source: PyTorch source

  # A wrapper whose contents no rule knows. As a bare exception it would be blamed on the program.
  - glyph: job.comm.misuse
    words: ncclInvalidUsage|ncclInvalidArgument|invalid NCCL|ncclInvalidUsage|ncclInvalidArgument
    pattern: 'ncclInvalid(?:Usage|Argument): |NCCL [Ee]rror(?: in)?: .*invalid (?:usage|argument)'
    match: 'ncclInvalidUsage: This usually reflects invalid usage of NCCL library.'
    no_match: 'case ncclInvalidUsage:'
    source: PyTorch logs in bug reports

  - glyph: job.comm.error
    words: NCCL|RCCL error|failure|failed
    pattern: '[NR]CCL [Ee]rror(?: in| \d+)?: [\w./]|Test NCCL failure |NCCL WARN (?:(?:Cuda|HIP) failure |(?:cuda|hip)Ipc\w+ failed)'
    match: 'torch.distributed.DistBackendError: NCCL error in: /pytorch/torch/csrc/distributed/c10d/NCCLUtils.cpp:77, unhandled system error (run with NCCL_DEBUG=INFO for details), NCCL version 2.25.1'
    no_match: 'NCCL_ASYNC_ERROR_HANDLING: 1'
    source: PyTorch logs in bug reports

  - glyph: job.comm.error
    words: ncclSystemError|ncclInternalError|ncclUnhandledCudaError|DistBackendError|DistNetworkError|DistStoreError
    pattern: '\b(?:nccl(?:System|Internal|UnhandledCuda)|Dist(?:Backend|Network|Store))Error: \S'
    match: 'ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error.'
    no_match: 'except dist.DistBackendError:'
    source: PyTorch logs in bug reports

  - glyph: job.comm.error
    words: watchdog|gloo exception|RuntimeError|connectFullMesh
    pattern: 'watchdog thread terminated with exception: |Gloo connectFullMesh failed with |RuntimeError: \[\S*gloo/transport/'
    match: 'RuntimeError: Gloo connectFullMesh failed with [gloo/transport/tcp/pair.cc:144] no error'
    no_match: watchdog thread started
    source: PyTorch logs in bug reports

  - glyph: job.member
    words: nranks init
    pattern: '\brank (?P<value_comm_rank>\d+) nranks (?P<value_comm_size>\d+) cudaDev (?P<value_device>\d+) (?:nvmlDev \d+ )?(?:busId (?P<value_bus>[[:xdigit:]]+) )?.*- Init (?:COMPLETE|START)'
    match: NCCL INFO comm 0x55d0 rank 3 nranks 16 cudaDev 3 nvmlDev 3 busId 9b000 commId 0x1f - Init COMPLETE
    no_match: NCCL INFO comm 0x55d0 rank 3 nranks 16 cudaDev 3 busId 9b000 - Abort COMPLETE
    source: NCCL source

  - glyph: job.member
    words: bootstrap|oob|socket using
    pattern: '(?:Bootstrap ?: Using (?:\[0\])?|NET/IB ?: Using .* OOB |NET/Socket ?: Using \[0\])[\w.-]+:(?P<value_address>[[:xdigit:].:]+)(?:%[\w.-]+)?<\d+>'
    match: 'NCCL INFO Bootstrap : Using eth0:10.0.0.7<0>'
    no_match: NCCL INFO Using network Socket
    source: NCCL source

  - glyph: job.member
    words: connected peer ranks
    pattern: 'Rank (?P<value_comm_rank>\d+) is connected to (?P<value_peers>\d+) peer ranks'
    match: '[Gloo] Rank 4 is connected to 15 peer ranks. Expected number of connected peer ranks is : 15'
    no_match: Rank 4 is connected
    source: Gloo logs in bug reports

  - glyph: job.member
    words: rank pid device
    pattern: '# +Rank +(?P<value_rank>\d+) (?:Group +\d+ )?Pid +(?P<pid>\d+) on +(?P<value_host>\S+) device +(?P<value_device>\d+)'
    match: '#  Rank  0 Group  0 Pid   4101 on         n1 device  0 [0x1b] NVIDIA H100 80GB HBM3'
    no_match: '# Using devices'
    source: nccl-tests logs

  - glyph: job.member
    words: member global rank
    pattern: 'GLOBAL_RANK: (?P<value_rank>\d+), MEMBER: \d+/(?P<value_world>\d+)'
    match: 'Initializing distributed: GLOBAL_RANK: 3, MEMBER: 4/16'
    no_match: 'LOCAL_RANK: 3 - CUDA_VISIBLE_DEVICES: [0,1,2,3]'
    source: Lightning logs

  - glyph: job.member
    words: spawned command
    pattern: 'process (?P<pid>\d+) spawned with command: .*''--local_rank=(?P<value_local_rank>\d+)'''
    match: '[INFO] [launch.py:256:main] process 4101 spawned with command: [''python'', ''-u'', ''train.py'', ''--local_rank=3'']'
    no_match: process 4101 spawned
    source: DeepSpeed source

  - glyph: job.member
    words: dist world size
    pattern: '\bdist_world_size=(?P<value_world>\d+)'
    match: '[INFO] [launch.py:164:main] dist_world_size=16'
    no_match: world_size=$WORLD_SIZE
    source: DeepSpeed source

  # What scripts print of themselves. These patterns open by passing over anything but "Error" and "Exception", so that
  # an exception which mentions a rank or a step is not taken for routine.
  - glyph: job.member
    words: rank host|hostname|node|nodename
    pattern: '^(?:(?i:\blocal[ _]rank(?:\s*[=:]\s*|\s+)(?P<value_local_rank>\d+)|\bworld(?:[ _]size)?(?:\s*[=:]\s*|\s+)(?P<value_world>\d+)|\bpid(?:\s*[=:]\s*|\s+)(?P<pid>\d+)|\b(?:gpu|device|cuda)(?:\s*[=:]\s*|\s+)(?:cuda:)?(?P<value_device>\d+)\b)|[^E]|E[^rx]|Ex[^c])*?(?i:(?:\b(?:global|world)[ _]|^|[^\w\s-]\s*|[\d-]\s+|\b(?:from|am|is|starting|started|initiali[sz]\w+|process|worker|info)\s+)rank(?:\s*[=:]\s*|\s+)(?P<value_rank>\d+)(?:(?:/| of )(?P<value_world>\d+))?\b(?:\blocal[ _]rank(?:\s*[=:]\s*|\s+)(?P<value_local_rank>\d+)|\bworld(?:[ _]size)?(?:\s*[=:]\s*|\s+)(?P<value_world>\d+)|\bpid(?:\s*[=:]\s*|\s+)(?P<pid>\d+)|\b(?:gpu|device|cuda)(?:\s*[=:]\s*|\s+)(?:cuda:)?(?P<value_device>\d+)\b|[^a-z]|\w+=\S+\s|\b(?:is|as|has|on|runs|running|start\w+|initiali[sz]ed|ready|using)\b)*?\b(?:host|node)(?:name)?(?:\s*[=:]\s*(?P<value_host>[a-z][\w.-]*\w)|\s+(?P<value_host>[a-z][\w.]*(?:\d|[\d-][\w.-]*\w)))(?:\blocal[ _]rank(?:\s*[=:]\s*|\s+)(?P<value_local_rank>\d+)|\bworld(?:[ _]size)?(?:\s*[=:]\s*|\s+)(?P<value_world>\d+)|\bpid(?:\s*[=:]\s*|\s+)(?P<pid>\d+)|\b(?:gpu|device|cuda)(?:\s*[=:]\s*|\s+)(?:cuda:)?(?P<value_device>\d+)\b|.)*)'
    match: RANK=11 LOCAL_RANK=3 WORLD_SIZE=16 HOSTNAME=n2
    no_match: rank 3 is waiting for host n2
    source: what scripts commonly print; unverified

  - glyph: job.member
    words: rank host|hostname|node|nodename
    pattern: '^(?:(?i:\blocal[ _]rank(?:\s*[=:]\s*|\s+)(?P<value_local_rank>\d+)|\bworld(?:[ _]size)?(?:\s*[=:]\s*|\s+)(?P<value_world>\d+)|\bpid(?:\s*[=:]\s*|\s+)(?P<pid>\d+)|\b(?:gpu|device|cuda)(?:\s*[=:]\s*|\s+)(?:cuda:)?(?P<value_device>\d+)\b)|[^E]|E[^rx]|Ex[^c])*?(?i:\b(?:host|node)(?:name)?(?:\s*[=:]\s*(?P<value_host>[a-z][\w.-]*\w)|\s+(?P<value_host>[a-z][\w.]*(?:\d|[\d-][\w.-]*\w)))[^\w.-](?:\blocal[ _]rank(?:\s*[=:]\s*|\s+)(?P<value_local_rank>\d+)|\bworld(?:[ _]size)?(?:\s*[=:]\s*|\s+)(?P<value_world>\d+)|\bpid(?:\s*[=:]\s*|\s+)(?P<pid>\d+)|\b(?:gpu|device|cuda)(?:\s*[=:]\s*|\s+)(?:cuda:)?(?P<value_device>\d+)\b|[^a-z]|\w+=\S+\s|\b(?:is|as|has|on|runs|running|start\w+|initiali[sz]ed|ready|using)\b)*?\b(?:(?:global|world)[ _])?rank(?:\s*[=:]\s*|\s+)(?P<value_rank>\d+)(?:(?:/| of )(?P<value_world>\d+))?\b(?:\blocal[ _]rank(?:\s*[=:]\s*|\s+)(?P<value_local_rank>\d+)|\bworld(?:[ _]size)?(?:\s*[=:]\s*|\s+)(?P<value_world>\d+)|\bpid(?:\s*[=:]\s*|\s+)(?P<pid>\d+)|\b(?:gpu|device|cuda)(?:\s*[=:]\s*|\s+)(?:cuda:)?(?P<value_device>\d+)\b|.)*)'
    match: host=gpu-21 rank=11 local_rank=3
    no_match: host n2, local rank 3
    source: what scripts commonly print; unverified

  - glyph: job.member
    words: rank on
    pattern: '^(?:(?i:\blocal[ _]rank(?:\s*[=:]\s*|\s+)(?P<value_local_rank>\d+)|\bworld(?:[ _]size)?(?:\s*[=:]\s*|\s+)(?P<value_world>\d+)|\bpid(?:\s*[=:]\s*|\s+)(?P<pid>\d+)|\b(?:gpu|device|cuda)(?:\s*[=:]\s*|\s+)(?:cuda:)?(?P<value_device>\d+)\b)|[^E]|E[^rx]|Ex[^c])*?(?i:(?:\b(?:global|world)[ _]|^|[^\w\s-]\s*|[\d-]\s+|\b(?:from|am|is|starting|started|initiali[sz]\w+|process|worker|info)\s+)rank(?:\s*[=:]\s*|\s+)(?P<value_rank>\d+)(?:(?:/| of )(?P<value_world>\d+))?\b)\]?:?(?: is)?(?: running| started| starting)? on (?:(?:cuda|gpu):?(?P<value_device>\d)|(?P<value_host>[a-z][\w.-]*\d[\w.-]*))(?:$|[\s,;)])'
    match: Hello from rank 3 of 16 on n1
    no_match: 'ValueError: rank 3 on n1 has no data'
    source: what scripts commonly print; unverified

  - glyph: job.finished
    words: runtime train
    pattern: '(?:[''"]train_runtime[''"]: ''?|^\s*train_runtime += +)\d'
    match: '{''train_runtime'': 812.4, ''train_loss'': 1.52, ''epoch'': 3.0}'
    no_match: 'metrics["train_runtime"]'
    source: Transformers logs

  - glyph: job.finished
    words: training|pretraining complete|completed|finished|done|ended
    pattern: '(?:^|^(?:[^E]|E[^rx]|Ex[^c])*?(?:[^\w\s]\s*|:\d\d\S* +|(?i:\b(?:after|info|model|the|all|distributed) +)))(?i:(?:pre-?)?training (?:is |has |has been )?(?:successfully )?(?:completed?|finished|done|ended)(?:[.!\]]| successfully| (?:in|after|at) \d| *[=*]|\s*$)|(?:finished|done) training(?:[.!]| in \d|\s*$))'
    match: Training completed. Do not forget to share your model on huggingface.co/models =)
    no_match: link training completed
    source: Transformers and Megatron-LM logs; the other wordings are unverified

  - glyph: job.finished
    words: trainer fit stopped
    pattern: '`Trainer\.fit` stopped: `max_(?:epochs|steps)=\d+` reached'
    match: '`Trainer.fit` stopped: `max_epochs=10` reached.'
    no_match: '`Trainer.fit` stopped: No training batches.'
    source: Lightning logs

  - glyph: job.finished
    words: exiting program
    pattern: '\[exiting program (?:at iteration \d+|after [\d.]+ minutes)\]'
    match: '[exiting program at iteration 500] datetime: 2026-03-03 10:00:00'
    no_match: exiting program after an error
    source: Megatron-LM logs

  - glyph: job.progress
    words: loss step|steps|iter|iteration|epoch|it|batch|update|lr|learning
    pattern: '^(?:[^E]|E[^rx]|Ex[^c])*?(?i:loss[''"]?(?:\s*[=:]\s*|\s+)[''"]?(?:tensor\()?-?\d)'
    match: '{''loss'': 2.9107, ''grad_norm'': 3.12, ''learning_rate'': 2e-05, ''epoch'': 0.01}'
    no_match: 'ValueError: step 3 gave loss 9.1'
    source: Transformers, Megatron-LM and Lightning logs

  - glyph: job.progress
    words: step|iteration|iter|epoch rank|done|elapsed|tokens|samples|lr|throughput|time|global
    pattern: '^(?:[^E]|E[^rx]|Ex[^c])*?(?i:\brank[ =]?\d+\b.*\b(?:step|iter|iteration)[ =:]+\d+(?:/\d+)?(?:$|\s+done|\s*[|,])|\b(?:step|iter|iteration)[ =:]+\d+(?:/ *\d+)?(?: done\b|[\s|,:].*\b(?:elapsed time per|tokens|samples|lr\b|throughput|step_time)))'
    match: rank 1 attempt 0 step 12
    no_match: step time server 10.0.0.1 offset 0.5 sec
    source: torchrun captures and Megatron-LM logs

  # A bar with no label has no words, so no rule can be given it.
  - glyph: job.progress
    # Not "training", which is in many a cluster's syslog; the reader knows such bars by their form.
    words: epoch|steps|iteration|loss
    pattern: '^(?:[^E]|E[^rx]|Ex[^c])*?\d+/\d+ \[[\d:]+<[\d:?]+, +[\d.]+ ?(?:it/s|s/it)'
    match: 'Epoch 3:  45%|####5     | 45/100 [01:02<01:15,  1.37s/it]'
    no_match: 'Epoch 3: starting'
    source: tqdm

  - glyph: job.progress
    words: step|iter|iteration
    pattern: '^(?:[^E]|E[^rx]|Ex[^c])*?(?i:(?:^\s*|[\d\]:|] +)(?:global_)?(?:step|iter|iteration)[ =:]+\d+(?:/ *\d+)?(?:$|\s*\||,? +[\w/]+[=:] ?\d))'
    match: 2026-03-03 10:00:00 step=1200 tps=41328
    no_match: 'Step 1/5 : FROM ubuntu'
    source: what scripts commonly print; unverified
