# NaN, overflow and wrong results.
rules:
  - glyph: job.wrong_result
    words: possible transient|persistent
    pattern: 'Rank (?P<value_rank>\d+), node (?P<value_host>[^\s,]+), device (?P<value_device>\d+), iteration #?-?\d+: Possible (?:transient|persistent) error'
    match: 'Rank 1, node n7, device 1, iteration #56427: Possible transient error!!'
    no_match: Possible transient error in DNS lookup
    source: Megatron-LM source

  - glyph: job.wrong_result
    words: rerun reproducible not
    pattern: 'Rank (?P<value_rank>\d+), node (?P<value_host>[^\s,]+), device (?P<value_device>\d+), iteration #?-?\d+: First rerun: unexpected result is not reproducible'
    match: 'Rank 1, node n7, device 1, iteration #9: First rerun: unexpected result is not reproducible within the tolerance (2.5 != nan)'
    no_match: 'Rank 1, node n7, device 1, iteration #9: First rerun: unexpected result is reproducible within the tolerance (nan = nan)'
    source: Megatron-LM source

  - glyph: job.loss.nan
    words: correct result application
    pattern: 'Rank \d+, node [^\s,]+, device \d+, iteration #?-?\d+: Correct result \(but possible Application error\).*\b(?i:nan|inf)\b'
    match: 'Rank 0, node n7, device 0, iteration #56427: Correct result (but possible Application error) (found Inf in local grad norm)!'
    no_match: 'Rank 0, node n7, device 0, iteration #56427: Possible persistent error!!'
    source: Megatron-LM source

  - glyph: job.nan
    words: unexpected result nan|inf
    pattern: 'Rank (?P<value_rank>\d+), node (?P<value_host>[^\s,]+), device (?P<value_device>\d+), iteration #?-?\d+: (?:First rerun: u|U)nexpected result .*?\b(?i:nan|inf)\b|Unexpected result (?:tensor\()?-?(?:nan|inf)\b.*? on rank (?P<value_rank>\d+) at iteration'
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

  - glyph: job.loss.overflow
    words: overflow scale
    pattern: '(?i)(?:gradient overflow.*(?:setting|reducing) loss scale to:?|overflow on iteration.*reducing dynamic loss scale from \S+ to) (?P<value_scale>\d[\d.e+-]*\d|\d)'
    match: 'NOTE: gradient overflow detected, ignoring gradient, setting loss scale to: 64.0'
    no_match: 'raise OverflowError(''setting loss scale to: '' + str(scale))'
    source: fairseq logs; the Apex and DeepSpeed forms are unverified

  - glyph: job.loss.overflow
    words: skipped scale iterations
    pattern: 'loss scale: (?P<value_scale>[\d.]+) \|.*number of skipped iterations: +[1-9]\d* \| number of nan iterations: +0'
    match: ' iteration 3/ 1000 | loss scale: 32768.0 | number of skipped iterations:   1 | number of nan iterations:   0 |'
    no_match: ' iteration 3/ 1000 | loss scale: 1.0 | number of skipped iterations:   0 | number of nan iterations:   0 |'
    source: Megatron-LM logs

  - glyph: job.loss.nan
    words: nan iterations number
    pattern: 'number of nan iterations: +[1-9]'
    match: ' iteration 3/ 1000 | number of skipped iterations:   1 | number of nan iterations:   1 |'
    no_match: 'number of nan iterations:   0 |'
    source: Megatron-LM logs

  - glyph: job.loss.spike
    words: unexpected result spiky|large
    pattern: '(?:iteration #?\d+: Unexpected result|Unexpected result \S+ on rank \d+) .*(?:Spiky loss|unexpected large grads)'
    match: 'RuntimeError: Rank 6, node n7, device 2, iteration 3319: Unexpected result 91.2 (message=''Spiky loss'')'
    no_match: check_for_spiky_loss ............ False
    source: unverified

  - glyph: job.replicas_differ
    words: hashes replicas
    pattern: 'Error: Parameter hashes not matching across DP replicas'
    match: 'AssertionError: Parameter hashes not matching across DP replicas'
    no_match: '), "Parameter hashes not matching across DP replicas"'
    source: Megatron-LM source

  - glyph: job.straggler
    words: straggler affected
    pattern: 'STRAGGLER DETECTION WARNING: .*Affected ranks: (?:\[(?P<value_ranks>\d[\d, ]*)\]|\{)'
    match: 'STRAGGLER DETECTION WARNING: Some GPUs have worse relative performance. Affected ranks: [76, 13, 45]'
    no_match: 'Straggler report processing time: 0.042 sec.'
    source: nvidia-resiliency-ext source

  - glyph: job.nan
    words: nan|nans|finite|nonfinite rank
    pattern: '(?:\b(?:Runtime|Value|Assertion|FloatingPoint|Arithmetic)Error: |\bException: )(?i:.*\brank[ =:]*(?P<value_rank>\d+)\b.*\b(?:nans?|non-?finite|not finite)\b|.*\b(?:nans?|non-?finite|not finite)\b.*\brank[ =:]*(?P<value_rank>\d+))'
    match: 'FloatingPointError: non-finite gradient on rank 5 at step 1200'
    no_match: 'raise FloatingPointError(f"non-finite gradient on rank {rank}")'
    source: what scripts commonly print; unverified

  - glyph: job.nan
    words: nan probability|tensor
    pattern: 'Error: (?:probability tensor contains either .inf., .nan.|NaN found in input tensor)'
    match: 'RuntimeError: probability tensor contains either `inf`, `nan` or element < 0'
    no_match: the tensor may contain nan
    source: unverified

  - glyph: job.loss.nan
    words: nan|nans|finite|nonfinite loss|losses|grad|grads|gradient|gradients|norm|logits|weights|activations
    pattern: '(?:\b(?:Runtime|Value|Assertion|FloatingPoint|Arithmetic)Error: |\bException: )(?i:.*(?:loss|grad|norm\b|logits|weights|activation).*\b(?:nans?|non-?finite|not finite)\b|.*\b(?:nans?|non-?finite|not finite)\b.*(?:loss|grad|norm\b|logits|weights|activation))'
    match: 'RuntimeError: The total norm of order 2.0 for gradients from `parameters` is non-finite, so it cannot be clipped.'
    no_match: 'raise ValueError("loss is NaN")'
    source: PyTorch source; the looser wordings are unverified

  - glyph: job.loss.nan
    words: nan|inf|finite loss
    pattern: '(?i)^[^"'']*(?:\bloss (?:is|became|went|diverged to) (?:nan|inf|non-finite|not finite)(?:$|[,.!;]| at | on )|\b(?:nan|non-finite) loss (?:detected|encountered|at (?:step|iter))|\b(?:nan|non-finite) (?:detected|found|encountered) in (?:the )?loss)'
    match: Loss is nan, stopping training
    no_match: 'raise ValueError("loss is NaN, stopping")'
    source: what scripts commonly print; unverified

  - glyph: job.loss.nan
    words: nan loss|norm|gnorm
    pattern: '(?i)(?:^|[^\w-])(?:(?:train|training|lm|total|avg|mean|reduced_train)_)?(?:loss|grad[ _-]?norm|gnorm)[''"]?(?:(?: ?: *| ?= ?)[''"]?(?:tensor\()?| +)-?nan(?:$|[\s,|''"})\];])'
    match: '{''loss'': nan, ''grad_norm'': 0.9, ''epoch'': 0.42}'
    no_match: check_for_nan_in_loss_and_grad .................. True
    source: Transformers, Megatron-LM and Lightning logs

  # "best loss: inf" and "max grad norm: inf" are routine, so few words may come before an infinity.
  - glyph: job.loss.nan
    words: inf loss|norm|gnorm
    pattern: '(?i)(?:^\s*|[|,{(\[''"/]\s*|[\d:\]-]\s+|\b(?:lm|train|training|total|avg|mean|reduced_train)[ _])(?:loss|grad[ _-]?norm|gnorm)[''"]?(?:(?: ?: *| ?= ?)[''"]?(?:tensor\()?| +)-?inf(?:$|[\s,|''"})\];])'
    match: step=1200 loss=inf lr=3e-4
    no_match: 'epoch 0, best loss: inf'
    source: Transformers, Megatron-LM and Lightning logs

  # Lightning writes "nan.0", a token that has no words.
  - glyph: job.loss.nan
    words: loss epoch
    pattern: 'loss\w*=nan\.0'
    match: 'Epoch 0:  3%|3   | 30/1000 [00:10<05:00,  3.1it/s, train_loss=nan.0]'
    no_match: 'Epoch 0: train_loss=2.0'
    source: Lightning logs
