# Shared memory, storage, host memory and limits. Daemons say "No space left on device" too, so each rule asks for the
# form that Python, PyTorch or NCCL gives it.
rules:
  - glyph: job.shm
    words: segment|extend shared|space|bytes
    pattern: '(?:Error while creating shared memory segment|failed to extend) /dev/shm/nccl-'
    match: NCCL WARN Error while creating shared memory segment /dev/shm/nccl-q7TbXe (size 9637888)
    no_match: NCCL INFO Allocated 9637892 bytes of shared memory in /dev/shm/nccl-q7TbXe
    source: NCCL source

  - glyph: job.shm
    words: shared|shm worker|workers
    pattern: 'insufficient shared memory \(shm\)|dataloader''s workers are out of shared memory'
    match: 'RuntimeError: DataLoader worker (pid 4101) is killed by signal: Bus error. It is possible that dataloader''s workers are out of shared memory.'
    no_match: workers use shared memory
    source: PyTorch source

  - glyph: job.shm
    words: space left
    pattern: 'unable to (?:write to file|allocate shared memory\(shm\) for file) </torch_.*No space left|\[Errno 28\] No space left on device: .(?:/dev/shm/|/psm_)'
    match: 'RuntimeError: unable to write to file </torch_4101_2718_3>: No space left on device (28)'
    no_match: 'OSError: [Errno 28] No space left on device: ''/ckpt/a'''
    source: PyTorch source

  - glyph: job.storage.full
    words: space|quota left|exceeded
    pattern: '(?:\[[Ee]rrno (?:28|122)\] |(?:Error|Exception)\b.*(?:\(os error (?:28|122)\)|Os \{ code: (?:28|122),))|(?:OS|IO|Runtime)Error: .*(?:No space left on device|Disk quota exceeded)'
    match: 'OSError: [Errno 28] No space left on device'
    no_match: 'rsyslogd: write error: No space left on device'
    source: 'CPython''s OSError; the Rust and Arrow forms are unverified'

  - glyph: job.storage.io
    words: output|stale|transport|only|remote|timed|cleaning errno|os|OSError|RuntimeError
    pattern: '(?:\[[Ee]rrno (?:5|30|107|108|116|117|121)\] |(?:Error|Exception)\b.*(?:\(os error (?:5|30|107|108|116|117|121)\)|Os \{ code: (?:5|30|107|108|116|117|121),))|\[Errno 110\] Connection timed out: ./|(?:OS|IO|Runtime)Error: .*(?:Input/output error|Stale file handle|Read-only file system)'
    match: 'OSError: [Errno 116] Stale file handle: ''/data/shard-17.bin'''
    no_match: 'cp: error reading a.bin: Input/output error'
    source: 'CPython''s OSError; the Rust and Arrow forms are unverified'

  - glyph: job.storage.locks
    words: locks available errno
    pattern: 'Error: \[Errno 37\] No locks available'
    match: 'OSError: [Errno 37] No locks available'
    no_match: 'lockf: No locks available'
    source: 'CPython''s OSError'

  - glyph: job.storage.write_failed
    words: PytorchStreamWriter|iostream
    pattern: 'PytorchStreamWriter failed writing|RuntimeError: (?:basic_ios::clear: )?iostream error'
    match: 'RuntimeError: [enforce fail at inline_container.cc:778] . PytorchStreamWriter failed writing file data/113: file write failed'
    no_match: PytorchStreamWriter writer(path);
    source: PyTorch source

  - glyph: job.storage.keeper_lost
    words: keeper process
    pattern: 'CheckpointError: .*its keeper, process \d+, (?:was killed|exited|does not answer)'
    match: 'backstay._errors.CheckpointError: step 5 was not saved: its keeper, process 71, was killed by signal 9'
    no_match: 'backstay._errors.CheckpointError: cannot hand the snapshot to the keeper, process 71'
    source: backstay.Checkpointer

  - glyph: job.storage.corrupt
    words: PytorchStreamReader
    pattern: 'PytorchStreamReader failed (?:reading|locating)'
    match: 'RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory'
    no_match: PytorchStreamReader reader(path);
    source: PyTorch source

  - glyph: job.storage.corrupt
    words: UnpicklingError|SafetensorError|EOFError|BadZipFile|corrupted
    pattern: 'UnpicklingError: (?:pickle data was truncated|invalid load key)|SafetensorError: Error while deserializing header|EOFError: Ran out of input|BadZipFile: |unexpected EOF, expected \d+ more bytes\. The file might be corrupted'
    match: '_pickle.UnpicklingError: pickle data was truncated'
    no_match: '_pickle.UnpicklingError: Weights only load failed.'
    source: unverified

  - glyph: job.storage.object_store
    words: botocore|calling|googleapis occurred|exceptions
    pattern: 'An error occurred \((?:SlowDown|ServiceUnavailable|InternalError|RequestTimeout|50[0234])\) when calling the \w*(?:Object|Part|Upload)|botocore\.exceptions\.(?:EndpointConnection|ReadTimeout|ConnectTimeout|ConnectionClosed|ResponseStreaming|IncompleteRead)Error: |api_core\.exceptions\.(?:ServiceUnavailable|TooManyRequests): .*storage\.googleapis'
    match: 'botocore.exceptions.ClientError: An error occurred (SlowDown) when calling the PutObject operation (reached max retries: 4): Please reduce your request rate.'
    no_match: An error occurred (AccessDenied) when calling the GetObject operation
    source: unverified

  - glyph: job.host_oom
    words: DefaultCPUAllocator|MemoryError|ArrayMemoryError|alloc
    pattern: 'DefaultCPUAllocator: (?:can''t allocate|not enough) memory|(?:^|[:\])] ?)MemoryError(?:: |\s*$)|_ArrayMemoryError: |(?:Error:|what\(\):) +std::bad_alloc'
    match: 'RuntimeError: [enforce fail at alloc_cpu.cpp:117] err == 0. DefaultCPUAllocator: can''t allocate memory: you tried to allocate 68719476736 bytes.'
    no_match: 'except MemoryError:'
    source: PyTorch source and CPython

  - glyph: job.host_oom
    words: allocate cannot errno|mmap
    pattern: 'Error: (?:\[Errno 12\] |unable to mmap \d+ bytes .*)Cannot allocate memory'
    match: 'OSError: [Errno 12] Cannot allocate memory'
    no_match: 'fork: Cannot allocate memory'
    source: PyTorch source and CPython

  - glyph: job.limit
    words: files|thread many|start
    pattern: '\[Errno 2[34]\] Too many open files|(?:RuntimeError:|DistNetworkError:|DistStoreError:|NCCL WARN) .*(?:Too many open files|can''t start new thread)'
    match: 'OSError: [Errno 24] Too many open files'
    no_match: 'accept: Too many open files'
    source: PyTorch source and CPython

  - glyph: job.library
    words: ImportError|OSError symbol|shared|version
    pattern: '(?:Import|OS)Error: (?:lib(?:cu|nccl|nv|torch|c10|amdhip|rccl|mpi)\S*: cannot open shared object file|\S+: undefined symbol: (?:_ZN\w*(?:c10|2at|torch)|nccl|cu|__nv))'
    match: 'ImportError: libcudnn.so.9: cannot open shared object file: No such file or directory'
    no_match: 'NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file'
    source: unverified

  - glyph: job.crash
    words: segmentation|bus|illegal|floating python|caught|signal
    pattern: '(?:Fatal Python error: |Caught signal \d+ \(|\] Signal: )(?P<value_signal>Segmentation fault|Bus error|Illegal instruction|Floating.point exception)(?:$|[:\s])'
    match: 'Fatal Python error: Segmentation fault'
    no_match: 'Fatal Python error: Aborted'
    source: 'CPython''s faulthandler; the UCX and Open MPI forms are unverified'
