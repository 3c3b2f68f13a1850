# NaN, overflow and wrong results.
rules:
  - glyph: job.nan
    words: unexpected result nan|inf
    pattern: 'Rank (?P<value_rank>\d+), node (?P<value_host>[^\s,]+), device (?P<value_device>\d+), iteration -?\d+: Unexpected result .*?\b(?i:nan|inf)\b'
    match: 'RuntimeError: Rank 6, node n7, device 2, iteration 3319: Unexpected result nan (message=''found NaN in local grad norm'')'
    no_match: 'Rank 6, node n7, device 2, iteration 3319: Unexpected result 9.1'
    source: Megatron-LM source

  - glyph: job.nan
    words: found nan|inf local
    pattern: 'Rank (?P<value_rank>\d+): found (?:NaN|Inf) in local(?:.*?Device: (?P<value_device>\d+), node: (?P<value_host>[\w.-]*\w))?'
    match: 'AssertionError: Rank 6: found NaN in local forward loss calculation. Device: 2, node: n7'
    no_match: 'f''Rank {global_rank}: found NaN in local forward loss calculation. '''
    source: Megatron-LM source

  - glyph: job.nan
    words: nan returned values
    pattern: 'Function ''\w+'' returned nan values in its \d+'
    match: 'RuntimeError: Function ''MulBackward0'' returned nan values in its 0th output.'
    no_match: the function returned nan values
    source: PyTorch source

  - glyph: job.loss.scale_floor
    words: minimum scale
    pattern: '(?:Exception|Error): (?:Current loss scale already at minimum|Minimum loss scale reached)'
    match: 'Exception: Current loss scale already at minimum - cannot decrease scale anymore. Exiting run.'
    no_match: '"Current loss scale already at minimum - cannot decrease scale anymore. Exiting run.")'
    source: DeepSpeed source

  - glyph: job.loss.overflow
    words: overflow skipping
    pattern: 'OVERFLOW! Rank \d+ Skipping step\.(?:.*reducing to (?P<value_scale>[\d.e+-]*\d))?'
    match: '[deepspeed] OVERFLOW! Rank 0 Skipping step. Attempted loss scale: 65536, reducing to 32768'
    no_match: 'overflow_msg = f"[deepspeed] OVERFLOW! Rank {dist.get_rank()} Skipping step."'
    source: DeepSpeed source

  - glyph: job.loss.nan
    words: nan|inf loss|norm|gnorm
    pattern: '(?i)(?:^|[\s|,{(\[''"/])(?:(?:train|training|lm|total|avg|mean|reduced_train)_)?(?:loss|grad[ _-]?norm|gnorm)[''"]?(?:(?: ?: *|=)[''"]?(?:tensor\()?| +)[-+]?(?:nan(?:\.0)?|inf)(?:$|[\s,|''"})\];])'
    match: '{''loss'': nan, ''grad_norm'': 0.9, ''epoch'': 0.42}'
    no_match: check_for_nan_in_loss_and_grad .................. True
    source: Transformers, Megatron-LM and Lightning logs
