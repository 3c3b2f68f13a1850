# What the readers of job output and of the schedulers' tables recognise by form, with no rule. Model-labelled.
glyphs:
  job.speaker:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: a process of a job printed its first line
    action: Nothing to do.
  job.traceback:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: a line of a Python traceback, or an exception that was only logged
    action: Nothing to do. The last line of the traceback says what happened.
  job.failed:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: the scheduler records the job as failed
    action: Add the job's output, which holds the reason, and the kernel logs of its nodes. backstay diagnose --job ID gathers both.
  job.node_drained:
    subject: job
    category: unknown
    role: context
    severity: warning
    summary: the scheduler took a node out of service
    action: Read the node's kernel and BMC logs from the time of the drain. backstay collect --hosts NODE gathers them.
