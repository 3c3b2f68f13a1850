# What the dumps of PyTorch's flight recorder say of a rank. Model-labelled; docs/flight-recorder.md describes them.
glyphs:
  job.flight.unfinished:
    category: unknown
    subject: job
    role: symptom
    severity: error
    summary: a rank's flight recorder holds a collective that never completed
    action: This rank was waiting. Compare the dumps of all ranks to find the one that it waited for.
  job.flight.ended:
    category: unknown
    subject: job
    role: context
    severity: info
    summary: a Gloo rank's last collective ended, and its flight recorder does not say how
    action: Compare the dumps of all ranks. The collective failed if a member never joined it.
  job.flight.idle:
    category: unknown
    subject: job
    role: context
    severity: info
    summary: a rank's flight recorder holds no pending collective in a group
    action: Nothing, unless other members of the group wait in a later collective.
  job.flight.unreadable:
    category: unknown
    subject: job
    role: context
    severity: warning
    summary: a rank's flight recorder left a dump that cannot be read
    action: The rank was probably killed while it wrote. Give the launcher more time between SIGTERM and SIGKILL.
