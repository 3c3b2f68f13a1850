# The lines of backstay run and of backstay.Guard. They quote errors of every kind, so this file's name puts it first.
rules:
  - glyph: job.run.note
    words: schema
    pattern: '\{"schema": "backstay\.run/\d'
    match: '{"schema": "backstay.run/1", "event": "incident", "summary": "CUDA error: uncorrectable ECC error encountered"}'
    no_match: '{"schema": "backstay.explanation/1"}'
    source: backstay run's event log, where it goes to the job's output

  - glyph: job.run.incident
    words: backstay incident
    pattern: 'backstay: incident (?P<value_incident>\d+ at \S+ [\d:]+)(?: \[(?:(?:(?P<value_hardware>hardware|not hardware)|host (?P<value_blamed_host>[^\s,\]]+)|rank (?P<value_blamed_rank>\d+)|(?P<value_left>left running)|(?P<value_injected>injected)|(?P<value_category>[a-z-]+))(?:, )?)+\])?: (?P<value_finding>.*)'
    match: 'backstay: incident 2 at 2026-03-03 10:00:00 [gpu-memory, hardware, host n2, rank 5]: rank 5 on n2 raised RuntimeError'
    no_match: 'backstay: 2 incidents:'
    source: backstay run

  - glyph: job.run.advice
    words: backstay next|evidence
    pattern: 'backstay: +(?:next: (?P<value_action>.+)|evidence: (?P<value_folder>.+))'
    match: 'backstay:   next: Look at its stack in the evidence.'
    no_match: 'backstay: the next step'
    source: backstay run

  - glyph: job.run.restart
    words: backstay starting again
    pattern: 'backstay: starting again with .*\((?P<value_restarts>\d+) of \d+ restarts used'
    match: 'backstay: starting again with 16 ranks on n1, n2 (1 of 20 restarts used, 0 spares)'
    no_match: 'backstay: training again from step 5, with 1 step to redo'
    source: backstay run

  - glyph: job.progress
    words: backstay again
    pattern: 'backstay: (?:(?:warning: )?training (?:has begun )?again from step \d|the job moves again)'
    match: 'backstay: training again from step 2000, with 41 steps to redo'
    no_match: 'backstay: starting again with 2 ranks on n1'
    source: backstay run

  - glyph: job.finished
    words: backstay finished
    pattern: 'backstay: the job has finished'
    match: 'backstay: the job has finished'
    no_match: 'backstay: the job ends: the restart is used up'
    source: backstay run

  # The closing summary repeats the incidents, and the others end nothing.
  - glyph: job.run.note
    words: backstay
    pattern: 'backstay: (?: +\d+\. |straggler: |warning: |goodput |the job ends: |in short: |step \d+: )'
    match: 'backstay:   1. rank 1 on n1 raised RuntimeError: CUDA error: uncorrectable ECC error encountered'
    no_match: 'backstay: Received 15 death signal (SIGTERM), shutting down workers'
    source: backstay run

  - glyph: job.guard.divergence
    words: WrongNumbers divergence
    pattern: 'WrongNumbers: step \d+: .*which points to divergence'
    match: 'backstay.WrongNumbers: step 7: the loss of ranks 0-3 is not finite, in a second run too, which points to divergence'
    no_match: 'except WrongNumbers:  # divergence'
    source: backstay.Guard

  - glyph: job.guard.data
    words: WrongNumbers data
    pattern: 'WrongNumbers: step \d+: (?:.*?\b(?:rank (?P<value_blamed_rank>\d+)|ranks \d))?.*which points to bad data'
    match: 'backstay.WrongNumbers: step 7: the loss of rank 1 is not finite, in a second run too, which points to bad data, or a device that errs alike each time'
    no_match: 'except WrongNumbers:  # bad data'
    source: backstay.Guard

  - glyph: job.guard.device
    words: WrongNumbers faulty
    pattern: 'WrongNumbers: step \d+: (?:.*?\b(?:rank (?P<value_blamed_rank>\d+)|ranks \d))?.*so a device is faulty'
    match: 'backstay.WrongNumbers: step 7: a gradient of rank 1 is not finite, and in a second run it is, so a device is faulty'
    no_match: 'except WrongNumbers:  # a device is faulty'
    source: backstay.Guard

  - glyph: job.guard.device
    words: WrongNumbers differ|blew
    pattern: 'WrongNumbers: step \d+: (?:the [\w'' ]+ of (?:rank (?P<value_blamed_rank>\d+)|ranks [\w, ]+) differ|a gradient of rank (?P<value_blamed_rank>\d+) blew up)'
    match: 'backstay.WrongNumbers: step 7: the weights of rank 2 differ from those of the other replicas'
    no_match: 'backstay.WrongNumbers: step 1: before it began, the weights of rank 2 differ from those of the other replicas'
    source: backstay.Guard

  - glyph: job.guard.unsettled
    words: WrongNumbers
    pattern: 'WrongNumbers: step \d+: '
    match: 'backstay.WrongNumbers: step 7: weights of rank 1 are not finite'
    no_match: raise WrongNumbers(text, step, ranks, verdict)
    source: backstay.Guard
