# AMD's amdgpu driver.
rules:
  - glyph: gpu.off_bus
    words: amdgpu lost bus
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*device lost from bus'
    match: 'amdgpu 0000:46:00.0: amdgpu: device lost from bus!'
    no_match: '[drm] VRAM is lost due to GPU reset!'
    source: public reports

  - glyph: nvlink.error
    words: amdgpu uncorrectable xgmi
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*\b[1-9]\d* (?:new )?uncorrectable hardware errors detected in xgmi'
    match: 'amdgpu 0000:46:00.0: amdgpu: 1 uncorrectable hardware errors detected in xgmi_wafl block'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: XGMI: Add node 0'
    source: Linux amdgpu source

  - glyph: gpu.mem.ue
    detail: true
    words: amdgpu uncorrectable|deferred total
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*\b[1-9]\d* (?:uncorrectable|deferred) hardware errors detected in total in (?:umc|gfx|sdma|mmhub)'
    match: 'amdgpu 0000:46:00.0: amdgpu: 1 uncorrectable hardware errors detected in total in umc block'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: 0 uncorrectable hardware errors detected in total'
    source: Linux amdgpu source

  - glyph: gpu.mem.ue
    words: amdgpu uncorrectable|deferred
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*\b(?P<count>[1-9]\d*) (?:new )?(?:uncorrectable|deferred) hardware errors detected(?: in \w+ block|$)'
    match: 'amdgpu 0000:46:00.0: amdgpu: 1 new uncorrectable hardware errors detected in umc block'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: 0 uncorrectable hardware errors detected in umc block'
    source: Linux amdgpu source

  - glyph: gpu.ras
    words: amdgpu uncorrectable|poison
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*(?:uncorrectable hardware error ?\(|[Pp]oison (?:is )?consum)'
    match: 'amdgpu 0000:46:00.0: amdgpu: uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: MEM ECC is active.'
    source: unverified

  - glyph: nvlink.nonfatal
    words: amdgpu correctable xgmi
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*\b(?P<count>[1-9]\d*) (?:new )?correctable hardware errors detected in xgmi'
    match: 'amdgpu 0000:46:00.0: 3 new correctable hardware errors detected in xgmi_wafl block'
    no_match: 'amdgpu 0000:46:00.0: 9 correctable hardware errors detected in total in xgmi_wafl block'
    source: Linux amdgpu source

  - glyph: gpu.mem.ce
    words: amdgpu correctable
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*\b(?P<count>[1-9]\d*) (?:new )?correctable hardware errors detected in (?:\w+ block|umc)'
    match: 'amdgpu 0000:46:00.0: amdgpu: 3 new correctable hardware errors detected in umc block'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: 9 correctable hardware errors detected in total in umc block'
    source: Linux amdgpu source

  - glyph: gpu.mem.remap_fail
    words: amdgpu bad threshold
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*bad pages.* (?:reaches|exceeds?) threshold'
    match: 'amdgpu 0000:46:00.0: amdgpu: Saved bad pages 130 reaches threshold value 128'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: 2 bad pages reserved'
    source: unverified

  - glyph: gpu.hang
    words: amdgpu ring timeout
    pattern: '(?:amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*|amdgpu_job_timedout.*)ring \S+ timeout, signaled'
    match: '[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring comp_1.1.0 timeout, signaled seq=4, emitted seq=6'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: ring comp_1.1.0 uses VM inv eng 1'
    source: unverified

  - glyph: gpu.page_fault
    words: amdgpu page fault
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*\] (?:(?:no-)?retry )?page fault(?:.* pid (?P<pid>[1-9]\d*) thread)?'
    match: 'amdgpu 0000:46:00.0: amdgpu: [gfxhub0] no-retry page fault (src_id:0 ring:0 vmid:3)'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: page fault handling enabled'
    source: unverified

  - glyph: gpu.fw_timeout
    words: amdgpu smu|mes
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*(?:SMU: I.m not done with your previous command|MES failed to respond)'
    match: 'amdgpu 0000:46:00.0: amdgpu: MES failed to respond to msg=REMOVE_QUEUE'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: SMU is initialized successfully!'
    source: unverified

  - glyph: gpu.init_fail
    words: amdgpu fatal|failed
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*(?:Fatal error during GPU init|(?:GPU|ASIC) reset(?:\(\d+\))? failed)'
    match: 'amdgpu 0000:46:00.0: amdgpu: Fatal error during GPU init'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: GPU reset(1) succeeded!'
    source: unverified

  - glyph: gpu.reset
    words: amdgpu reset begin
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*GPU reset begin'
    match: 'amdgpu 0000:46:00.0: amdgpu: GPU reset begin!'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: GPU reset succeeded'
    source: unverified

  - glyph: gpu.thermal
    words: ctf amdgpu
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*(?:SW|HW|aka) CTF'
    match: 'amdgpu 0000:46:00.0: amdgpu: ERROR: GPU over temperature range(SW CTF) detected!'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: CTF limit is 105'
    source: Linux amdgpu source

  - glyph: gpu.hot
    words: amdgpu throttl|throttling|throttled
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): .*(?:GPU thermal throttling|GPU is throttled)'
    match: 'amdgpu 0000:46:00.0: amdgpu: WARN: GPU thermal throttling temperature reached'
    no_match: 'amdgpu 0000:46:00.0: amdgpu: throttling logging enabled'
    source: unverified

  - glyph: gpu.identity
    words: amdgpu vram|vbios
    pattern: 'amdgpu (?P<component>\w+:\w\w:\w\w\.\d): (?:amdgpu: )?(?:VRAM: \d|Fetched VBIOS)'
    match: 'amdgpu 0000:46:00.0: amdgpu: Fetched VBIOS from ROM'
    no_match: '[drm] VRAM is lost due to GPU reset!'
    source: unverified

  - glyph: host.identity
    words: amdgpu version
    pattern: 'amdgpu version: (?P<fact_driver>\d\S*)'
    match: '[drm] amdgpu version: 6.8.5'
    no_match: '[drm] amdgpu kernel modesetting enabled.'
    source: unverified
