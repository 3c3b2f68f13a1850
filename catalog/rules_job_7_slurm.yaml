# srun, slurmstepd and slurmctld.
rules:
  - glyph: job.host_oom
    words: task|tasks out memory
    pattern: 'error: (?P<value_hosts>[^\s:]+): tasks? (?P<value_tasks>\d[\d,-]*): Out Of Memory'
    match: 'srun: error: n2: task 3: Out Of Memory'
    no_match: 'srun: error: n2: task 3: Killed'
    source: Slurm source

  - glyph: job.host_oom
    words: oom detected
    pattern: 'Detected \d+ oom[-_]kill event\S* in (?:StepId=|step )(?P<value_job>\d+)'
    match: 'slurmstepd: error: Detected 1 oom_kill event in StepId=4100.0. Some of the step tasks have been OOM Killed.'
    no_match: python invoked oom-killer
    source: Slurm source

  - glyph: job.exit
    words: task|tasks error
    pattern: 'error: (?P<value_hosts>[^\s:]+): tasks? (?P<value_tasks>\d[\d,-]*): (?:Exited with exit code (?P<value_code>\d+)|(?P<value_signal>Killed|Terminated|Aborted|Segmentation fault|Bus error|Illegal instruction|Floating point exception|Interrupt|Hangup|Broken pipe|Quit|User defined signal \d|Trace/breakpoint trap))'
    match: 'srun: error: n2: tasks 0-3,5: Aborted (core dumped)'
    no_match: 'srun: launching StepId=4100.0 on host n2, 4 tasks: [0-3]'
    source: Slurm source

  - glyph: job.node_failure_unnamed
    words: cancelled node failure
    pattern: '\*\*\* (?:JOB|STEP) (?:StepId=)?(?P<value_job>\d+)\S* ON (?P<value_printer>\S+) CANCELLED AT \S+ DUE TO NODE FAILURE'
    match: 'slurmstepd: error: *** JOB 4100 ON n1 CANCELLED AT 2026-03-03T10:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***'
    no_match: 'slurmstepd: error: *** JOB 4100 ON n1 CANCELLED AT 2026-03-03T10:00:00 ***'
    source: Slurm source

  - glyph: job.time_limit
    words: cancelled limit
    pattern: '\*\*\* (?:JOB|STEP) (?:StepId=)?(?P<value_job>\d+)\S* ON (?P<value_printer>\S+) CANCELLED AT \S+ DUE TO TIME LIMIT'
    match: 'slurmstepd: error: *** JOB 4100 ON n1 CANCELLED AT 2026-03-03T10:00:00 DUE TO TIME LIMIT ***'
    no_match: 'slurmstepd: error: *** JOB 4100 ON n1 CANCELLED AT 2026-03-03T10:00:00 ***'
    source: Slurm source

  - glyph: job.preempted
    words: cancelled preemption|requeue
    pattern: '\*\*\* (?:JOB|STEP) (?:StepId=)?(?P<value_job>\d+)\S* ON (?P<value_printer>\S+) CANCELLED AT \S+ DUE TO (?:PREEMPTION|JOB REQUEUE)'
    match: 'slurmstepd: error: *** JOB 4100 ON n1 CANCELLED AT 2026-03-03T10:00:00 DUE TO PREEMPTION ***'
    no_match: 'slurmstepd: error: *** JOB 4100 ON n1 CANCELLED AT 2026-03-03T10:00:00 ***'
    source: Slurm source

  - glyph: job.cancelled
    words: cancelled job|step
    pattern: '\*\*\* (?:JOB|STEP) (?:StepId=)?(?P<value_job>\d+)\S* ON (?P<value_printer>\S+) CANCELLED AT \S+'
    match: 'slurmstepd: error: *** JOB 4100 ON n1 CANCELLED AT 2026-03-03T10:00:00 ***'
    no_match: Job 4100 was cancelled
    source: Slurm source

  - glyph: job.unkillable
    words: stepd terminated
    pattern: '\*\*\* (?:JOB|STEP|EXTERN STEP FOR) (?P<value_job>\d+)\S* STEPD TERMINATED ON (?P<value_host>\S+) AT'
    match: '*** STEP 4100.0 STEPD TERMINATED ON n2 AT 2026-03-03T10:00:00 DUE TO JOB NOT ENDING WITH SIGNALS ***'
    no_match: stepd terminated normally
    source: Slurm source

  - glyph: job.node_failure
    words: failure node
    pattern: 'error: Node failure on (?P<value_hosts>\S+)'
    match: 'srun: error: Node failure on n[2-3]'
    no_match: Node failure detection is on
    source: Slurm source

  - glyph: job.node_failure
    words: killing|requeue node failed|failure
    pattern: '(?:Killing|requeue job) (?:JobId=|StepId=|job_id )?(?P<value_job>\d+)\S* (?:StepId=\S+ )?(?:(?:on|due to) failed node|due to failure of node) (?P<value_hosts>\S+)'
    match: Killing JobId=4100 on failed node n2
    no_match: Killing JobId=4100
    source: Slurm source

  - glyph: job.node_failure
    words: responding nodes down
    pattern: 'Nodes (?P<value_hosts>\S+) not responding, setting DOWN'
    match: 'error: Nodes n[2-3] not responding, setting DOWN'
    no_match: Node n2 now responding
    source: Slurm source

  - glyph: job.node_failure
    words: rebooted unexpectedly
    pattern: 'Node (?P<value_hosts>\S+) unexpectedly rebooted'
    match: 'validate_node_specs: Node n2 unexpectedly rebooted boot_time=1772532000 last response=1772531000'
    no_match: Node n2 rebooted
    source: Slurm source

  - glyph: job.node_unresponsive
    words: responding nodes
    pattern: 'Nodes (?P<value_hosts>\S+) not responding'
    match: 'error: Nodes n[2-3] not responding'
    no_match: Node n2 now responding
    source: Slurm source

  - glyph: job.unkillable
    words: kill task failed reason
    pattern: '[Nn]ode (?P<value_host>\S+) reason set to: Kill task failed'
    match: 'update_node: node n2 reason set to: Kill task failed'
    no_match: 'update_node: node n2 reason set to: maintenance'
    source: Slurm source

  - glyph: job.gpu.missing
    words: gres lower configured
    pattern: '(?:[Nn]ode[ =](?P<value_host>[\w.-]+)\b.*)?gres/gpu\S* count reported lower than configured'
    match: 'error: Setting node n2 state to INVAL with reason:gres/gpu count reported lower than configured (7 < 8)'
    no_match: 'gres/gpu count: 8'
    source: Slurm source

  - glyph: job.credential
    words: credential|authentication launch task
    pattern: 'Task launch for (?:StepId=)?(?P<value_job>\d+)\S* failed on node (?P<value_host>[^\s:]+): (?:Job credential expired|Invalid job credential|Protocol authentication error)'
    match: 'srun: error: Task launch for StepId=4100.0 failed on node n2: Job credential expired'
    no_match: 'srun: error: Task launch for StepId=4100.0 failed on node n2: Communication connection failure'
    source: Slurm logs in bug reports

  - glyph: job.request_refused
    words: step|resources|submission|layout|bind unable|failed error
    pattern: 'error: (?:(?:Unable to create step for job (?P<value_job>\d+)|Unable to allocate resources|Batch job submission failed): (?:Memory (?:required|specification)|More processors requested|Requested (?:node configuration|time limit)|Invalid (?:generic resource|partition|account|qos)|Job violates)|Task launch for .*: Unable to (?:layout tasks|satisfy cpu bind))'
    match: 'srun: error: Unable to create step for job 4100: Memory required by task is not available'
    no_match: 'srun: error: Unable to create step for job 4100: Job/step already completing or completed'
    source: Slurm logs in bug reports; some reasons are unverified

  - glyph: job.node_refused
    words: launch task failed node
    pattern: 'Task launch for (?:StepId=)?(?P<value_job>\d+)\S* failed on node (?P<value_host>[^\s:]+):'
    match: 'srun: error: Task launch for StepId=4100.0 failed on node n2: Communication connection failure'
    no_match: launch task StepId=4100.0 request
    source: Slurm source

  - glyph: job.node_refused
    words: launch task srun
    pattern: 'srun: error: (?:task \d+ launch failed: |timeout waiting for task launch)'
    match: 'srun: error: timeout waiting for task launch, started 0 of 8 tasks'
    no_match: 'srun: launch task 0 done'
    source: Slurm logs in bug reports

  - glyph: job.host_oom
    words: exceeded memory limit
    pattern: 'error: (?:(?:Job|Step|StepId=) ?(?P<value_job>\d+)\S* exceeded memory limit|Exceeded (?:job|step) memory limit)'
    match: 'slurmstepd: error: Job 4100 exceeded memory limit (8391 > 8192), being killed'
    no_match: memory limit is 8192
    source: Slurm source

  - glyph: job.setup_failed
    words: execve|prolog error
    pattern: 'error: (?:execve\(\): \S+/job\d+/slurm_script: (?:No such file|Permission denied|Input/output|Text file busy)|Could not run slurm task_prolog|run_command: slurm task_prolog can not be executed)'
    match: 'slurmstepd: error: execve(): /var/spool/slurmd/job04100/slurm_script: No such file or directory'
    no_match: 'slurmstepd: error: execve(): train.sh: No such file or directory'
    source: Slurm logs in bug reports

  - glyph: job.launch_failed
    words: execve|pyxis error
    pattern: 'error: (?:execve\(\): (?:bad interpreter\(\S+|\S+) (?:interpreter\(\S+ )?(?:No such file|Permission denied|Exec format)|pyxis: (?:couldn''t start container|failed to import docker image)|spank: required plugin spank_pyxis\.so: \w+\(\) failed)'
    match: 'slurmstepd: error: execve(): torchrun: No such file or directory'
    no_match: 'pyxis: importing docker image: pytorch'
    source: Slurm source; pyxis logs in bug reports

  - glyph: job.peer.lost
    words: rc retry limit send
    pattern: 'mpi/pmix\w*: .*send failed, rc=\d+, exceeded the retry limit'
    match: 'slurmstepd: error:  mpi/pmix_v5: pmixp_p2p_send: n2 [4]: pmixp_utils.c:469: send failed, rc=2, exceeded the retry limit'
    no_match: 'mpi/pmix: the retry limit is 7'
    source: Slurm logs in bug reports

  - glyph: job.nodes
    words: allocate|started JobId
    pattern: '(?:Allocate JobId=(?P<value_job>\d+)\S* NodeList=|_start_job: Started JobId=(?P<value_job>\d+)\S* in \S+ on )(?P<value_hosts>[A-Za-z](?:[\w.,-]|\[[\d,-]+\])*)'
    match: 'sched: Allocate JobId=4100 NodeList=n[1-4] #CPUs=512 Partition=gpu'
    no_match: '_job_complete: JobId=4100 done'
    source: Slurm source

  - glyph: job.nodes
    words: nodelist|nodes|list nodelist|running|node
    pattern: '(?:(?i:job[ _]?id)\s*[=:]\s*(?P<value_job>\d+)\b.*?)?(?:\bSLURM_(?:JOB_)?NODELIST\s*[=:]|(?:^|\s)Node ?[Ll]ist ?(?::=?|=)|[Rr]unning on nodes:?)\s*(?P<value_hosts>[A-Za-z](?:[\w.,-]|\[[\d,-]+\])*)(?:.*?\bSLURM_JOB_?ID=(?P<value_job>\d+))?'
    match: 'SLURM_JOB_NODELIST=d[001-002,004-024],f[002-010]'
    no_match: echo SLURM_JOB_NODELIST=$SLURM_JOB_NODELIST
    source: 'Slurm''s environment, as batch scripts print it'

  - glyph: job.id
    words: slurm|id job|jobid
    pattern: '(?i)(?:\bSLURM[_ ]JOB[_ ]?ID\s*[=:]|(?:^|: )Job ?ID:)\s*(?P<value_job>\d+)'
    match: SLURM_JOB_ID=4100
    no_match: SLURM_JOB_ID=$1
    source: 'Slurm''s environment, as batch scripts print it'
