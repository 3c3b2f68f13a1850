# What backstay run and backstay.Guard print into a job's output. Model-labelled.
glyphs:
  job.run.incident:
    subject: job
    category: unknown
    role: symptom
    severity: error
    summary: backstay run judged a failure; the line itself gives the category and the culprit
    action: Read the end of that rank's output, and its host's kernel and BMC logs. backstay collect --hosts NODE gathers them.
  job.run.advice:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: backstay run said what to do about an incident, or where its evidence is
    action: Read the incident just above it.
  job.run.restart:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: backstay run started the workers again
    action: Nothing to do.
  job.run.note:
    subject: job
    category: unknown
    role: context
    severity: info
    summary: backstay run gave a warning, a summary or an event
    action: Nothing to do. Each failure has a line of its own.
  job.guard.device:
    subject: job
    category: numerics
    role: cause
    severity: fatal
    hardware: true
    summary: a Guard found that a device computed wrong numbers
    action: Drain the node, run backstay check on it, and resume from the last checkpoint that the Guard left.
  job.guard.data:
    subject: job
    category: numerics
    role: cause
    severity: fatal
    hardware: false
    summary: a Guard found wrong numbers that repeat with the same batch
    action: Look at that rank's batch of that step. If it is sound, replay the step on another device.
  job.guard.divergence:
    subject: job
    category: numerics
    role: cause
    severity: fatal
    hardware: false
    summary: a Guard found that training diverged
    action: Resume from a checkpoint before the divergence, with a lower learning rate, gradient clipping or bf16.
  job.guard.unsettled:
    subject: job
    category: numerics
    role: cause
    severity: fatal
    summary: a Guard found wrong numbers
    action: Replay the step from the last checkpoint on other nodes. If it recurs, the data or the model is at fault.
