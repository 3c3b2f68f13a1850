# CUDA and ROCm errors, whichever library passes them on. The first rule that matches counts and files are read in
# the order of their names, so causes come before the messages that wrap them.
rules:
  - glyph: job.aftermath
    words: allocate tried more
    pattern: 'out of memory\. Tried to allocate more than 1EB'
    match: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate more than 1EB memory.'
    no_match: CUDA out of memory. Tried to allocate 9.27 GiB.
    source: PyTorch logs in bug reports

  - glyph: job.aftermath
    words: search information
    pattern: 'Search for `(?:cuda|hip)Error\w+. in http'
    match: 'Search for `cudaErrorIllegalAddress'' in https://docs.nvidia.com/cuda/cuda-runtime-api/group__CUDART__TYPES.html for more information.'
    no_match: Search for errors in the log
    source: PyTorch logs in bug reports

  - glyph: job.nan
    words: isnan assertion
    pattern: 'Assertion `!isnan\(.*failed'
    match: 'NanCheck.cu:38: checkForNaN: block: [0,0,0], thread: [3,0,0] Assertion `!isnan(data[i])` failed.'
    no_match: assert not torch.isnan(loss)
    source: unverified

  - glyph: job.gpu.oom
    words: CUDA|HIP|XPU memory out
    pattern: '(?:CUDA|HIP|XPU) out of memory\. Tried to allocate(?:.*?\bGPU (?P<value_device>\d+))?|Error: (?:CUDA|HIP) out of memory'
    match: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 9.27 GiB. GPU 1 has a total capacty of 79.11 GiB'
    no_match: 'if "CUDA out of memory" in str(error):'
    source: PyTorch logs in bug reports

  - glyph: job.gpu.oom
    words: OutOfMemoryError|exhausted|ResourceExhaustedError
    pattern: 'torch\.(?:cuda\.)?OutOfMemoryError: |RESOURCE_EXHAUSTED: Out of memory|OOM when allocating tensor with shape|cupy\.cuda\.memory\.OutOfMemoryError: '
    match: 'jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 19.59GiB.'
    no_match: 'except torch.cuda.OutOfMemoryError:'
    source: JAX logs in bug reports; the TensorFlow and CuPy wordings are unverified

  - glyph: job.gpu.fabric_not_ready
    words: NVLS bind
    pattern: 'Failed to bind NVLink SHARP \(NVLS\) Multicast memory of size \d'
    match: 'NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 401 ''the operation cannot be performed in the present state''.'
    no_match: NCCL INFO NVLS multicast support is not available on dev 0
    source: NCCL source

  - glyph: job.gpu.ecc
    words: uncorrectable|ECCUncorrectable|cudaErrorECCUncorrectable|hipErrorECCNotCorrectable
    pattern: 'uncorrectable ECC error encountered|CUDA_ERROR_ECC_UNCORRECTABLE|cudaErrorECCUncorrectable|hipErrorECCNotCorrectable'
    match: 'Process group watchdog thread terminated with exception: CUDA error: uncorrectable ECC error encountered'
    no_match: 'Volatile Uncorrectable ECC errors: 0'
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.nvlink
    words: uncorrectable|cudaErrorNvlinkUncorrectable
    pattern: 'uncorrectable NVLink error detected|CUDA_ERROR_NVLINK_UNCORRECTABLE|cudaErrorNvlinkUncorrectable'
    match: 'NCCL WARN Cuda failure ''uncorrectable NVLink error detected during the execution'''
    no_match: 'NVLink uncorrectable errors: 0'
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.peer_access
    words: nvlink peer access
    pattern: 'Invalid access of peer GPU memory over nvlink'
    match: 'RuntimeError: CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error'
    no_match: peer access over nvlink is enabled
    source: PyTorch logs in bug reports

  - glyph: job.gpu.lost
    words: determine|lost handle|GPU
    pattern: 'Unable to determine the device handle for (?i:gpu) ?(?:(?P<value_device>\d+): )?|(?:NVMLError\w*|failed|[Ee]rror): GPU is lost'
    match: 'Unable to determine the device handle for GPU4: 0000:1A:00.0: Unknown Error'
    no_match: the GPU is lost if it overheats
    source: nvidia-smi and NVML output in bug reports

  - glyph: job.gpu.no_memory
    words: CUDA|THCudaCheck|cudaSuccess|CUDARuntimeError|HIP|cudaErrorMemoryAllocation|hipErrorOutOfMemory memory|cudaErrorMemoryAllocation|hipErrorOutOfMemory
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*\bout of memory|(?:Error|error|failed|failure)\b.*(?:CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipErrorOutOfMemory)'
    match: 'NCCL WARN Cuda failure 2 ''out of memory'''
    no_match: 'CUDA memory: 3 GiB out of 80 GiB'
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.no_memory
    words: alloc|allocation|calloc|resources cublas|cudnn|cusolver|cusparse|cufft|cuda|hipblas|hsa
    pattern: '(?:CU|HIP)[A-Z]+_(?:STATUS_)?ALLOC_FAILED|CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED|Failed to CUDA calloc (?:async )?\d+ bytes|error ?: HSA_STATUS_ERROR_OUT_OF_RESOURCES'
    match: 'RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`'
    no_match: PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.no_memory
    words: cublas runtime allocation
    pattern: 'cublas runtime error ?: resource allocation failed'
    match: 'RuntimeError: cublas runtime error : resource allocation failed at THCGeneral.cpp:216'
    no_match: cublas runtime version 12.4
    source: PyTorch logs in bug reports

  - glyph: job.gpu.assert
    words: assert triggered
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*(?:device-side assert triggered)'
    match: 'RuntimeError: CUDA error: device-side assert triggered'
    no_match: Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.assert
    words: assertion thread block
    pattern: 'block: \[\d+,\d+,\d+\], thread: \[\d+,\d+,\d+\] Assertion '
    match: 'Indexing.cu:1289: indexSelectLargeIndex: block: [4,0,0], thread: [96,0,0] Assertion `srcIndex < srcSelectDimSize` failed.'
    no_match: Assertion `block != NULL` failed in thread 3
    source: PyTorch logs in bug reports

  - glyph: job.gpu.bad_access
    words: illegal|misaligned|counter|cudaErrorIllegalAddress|hipErrorIllegalAddress
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*(?:an illegal (?:memory access|instruction) was encountered|misaligned address|invalid program counter)|CUDA_ERROR_(?:ILLEGAL_ADDRESS|ILLEGAL_INSTRUCTION|MISALIGNED_ADDRESS)|(?:cuda|hip)ErrorIllegalAddress: '
    match: 'RuntimeError: CUDA error: an illegal memory access was encountered'
    no_match: 'traps: python[4101] illegal instruction'
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.hang
    words: hang exception GPU
    pattern: 'HW Exception by GPU node-\d+.*GPU Hang'
    match: 'HW Exception by GPU node-3 (Agent handle: 0x55d0c41e7a30) reason :GPU Hang'
    no_match: 'GPU HANG: ecode 9:1:85dffffb'
    source: ROCm logs in bug reports

  - glyph: job.gpu.ecc
    words: ECC exception|fault GPU
    pattern: '(?:HW Exception|Memory access fault) by GPU node-\d+.*\bECC\b'
    match: 'HW Exception by GPU node-3 (Agent handle: 0x55d0c41e7a30) reason :ECC'
    no_match: MEM ECC is active.
    source: unverified

  - glyph: job.gpu.bad_access
    words: agent|hsa access|violation|illegal|fault
    pattern: 'Memory access fault by GPU node-\d+|error ?: HSA_STATUS_ERROR_(?:MEMORY_APERTURE_VIOLATION|MEMORY_FAULT|ILLEGAL_INSTRUCTION)'
    match: 'Memory access fault by GPU node-2 (Agent handle: 0x55fea5592860) on address 0x7fc133800000. Reason: Page not present or supervisor privilege.'
    no_match: Memory access fault by CPU 2
    source: ROCm logs in bug reports

  - glyph: job.gpu.fabric_not_ready
    words: system initialized|ready CUDA|THCudaCheck|cudaSuccess|CUDARuntimeError|cudaGetDeviceCount|error
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*(?:system not yet initialized)|CUDA_ERROR_SYSTEM_NOT_READY|Error 802: system not yet'
    match: 'RuntimeError: Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before calling NumCudaDevices() that might have already set an error? Error 802: system not yet initialized'
    no_match: 'random: the system is not yet initialized'
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.version
    words: driver|compatibility|image|toolchain|function CUDA|THCudaCheck|cudaSuccess|CUDARuntimeError|HIP|cudaGetDeviceCount
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*(?:unsupported display driver|forward compatibility was attempted|driver version is insufficient|no kernel image is available|unsupported toolchain|invalid device function)'
    match: 'RuntimeError: CUDA error: no kernel image is available for execution on the device'
    no_match: CUDA driver version is 12.4
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.version
    words: NVIDIA|NVML|NVMLError driver old|mismatch
    pattern: 'The NVIDIA driver on your system is too old \(found version \d|(?:NVML|NVMLError\w*|failed): (?:Driver/library|RM has detected an NVML/RM) version mismatch'
    match: 'Failed to initialize NVML: Driver/library version mismatch'
    no_match: NVIDIA driver version 550.144.03
    source: 'PyTorch logs in bug reports; NVML''s wordings are unverified'

  - glyph: job.gpu.assignment
    words: ordinal device
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*(?:invalid device ordinal)'
    match: 'RuntimeError: CUDA error: invalid device ordinal'
    no_match: CUDA device ordinal 3
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.assignment
    words: duplicate GPU
    pattern: 'Duplicate GPU detected ?: rank \d+ and rank \d+ both on'
    match: 'NCCL WARN Duplicate GPU detected : rank 0 and rank 8 both on CUDA device 1b000'
    no_match: Duplicate address detected
    source: NCCL source

  - glyph: job.gpu.unavailable
    words: capable|busy|initialization CUDA|THCudaCheck|cudaSuccess|CUDARuntimeError|HIP|ROCm
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*(?:no (?:CUDA|ROCm)-capable device is detected|busy or unavailable)|Error: CUDA driver initialization failed'
    match: 'RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable'
    no_match: found 8 CUDA-capable devices
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.unavailable
    words: GPUs|NVIDIA|NVML no|failed|unknown
    pattern: 'Error: (?:No (?:CUDA|HIP) GPUs are available|Found no NVIDIA driver|ProcessGroupNCCL is only supported with GPUs, no GPUs found)|Failed to initialize NVML: Unknown Error'
    match: 'RuntimeError: No CUDA GPUs are available'
    no_match: No GPUs were requested
    source: PyTorch and NVML logs in bug reports; the wordings for a missing driver and for ProcessGroupNCCL are unverified

  - glyph: job.gpu.unavailable
    words: hipErrorInvalidDevice|hipErrorNoDevice
    pattern: '(?:failure|[Ee]rror)\b.*\bhipError(?:Invalid|No)Device\b'
    match: 'Test HIP failure common.cu:90 ''hipErrorInvalidDevice'''
    no_match: 'case hipErrorNoDevice:'
    source: rccl-tests logs in bug reports

  - glyph: job.gpu.unavailable
    words: nvidia container cli error
    pattern: '(?:^|pyxis: +|docker: Error response from daemon: .*)nvidia-container-cli: (?:initialization|detection|device) error: '
    match: 'slurmstepd: error: pyxis:     nvidia-container-cli: initialization error: nvml error: driver not loaded'
    no_match: 'level=error msg="hook failed: nvidia-container-cli: device error: 9: unknown device"'
    source: NVIDIA Container Toolkit logs in bug reports

  - glyph: job.gpu.failure
    words: unspecified|unknown|launch|hardware|initialization CUDA|THCudaCheck|cudaSuccess|CUDARuntimeError|HIP
    pattern: '(?i:(?:cuda|hip)\W? ?(?:driver|runtime|kernel)? ?(?:error|failure|failed)|THCudaCheck FAIL|== (?:cuda|hip)Success|error \[(?:cuda|hip)\]|cudaGetDeviceCount\(\)).*(?:unspecified launch failure|[:''(] ?(?:unknown|initialization) error|the launch timed out|hardware stack error)|CUDA_ERROR_(?:LAUNCH_FAILED|LAUNCH_TIMEOUT)|Error: CUDA unknown error'
    match: 'RuntimeError: CUDA error: unspecified launch failure'
    no_match: CUDA launch blocking is unknown
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.failure
    words: status cublas|cudnn|hipblas|hsa|cusolver error|RuntimeError
    pattern: '(?:Error|error ?): .*(?:(?:CUBLAS|CUDNN|HIPBLAS|CUSOLVER)_STATUS_(?:EXECUTION_FAILED|INTERNAL_ERROR|NOT_INITIALIZED|MAPPING_ERROR)|HSA_STATUS_ERROR_EXCEPTION)'
    match: 'RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx(handle)`'
    no_match: 'UserWarning: Plan failed with a cudnnException: CUDNN_STATUS_NOT_SUPPORTED'
    source: 'CUDA''s error names and texts; the wordings of wrappers other than PyTorch and NCCL are unverified'

  - glyph: job.gpu.failure
    words: unknown NCCL warn
    pattern: 'NCCL WARN nvml\w+\(.*\) failed: Unknown Error'
    match: 'NCCL WARN nvmlDeviceGetHandleByIndex(3) failed: Unknown Error'
    no_match: 'NCCL WARN nvmlInit_v2() failed: Not Supported'
    source: unverified

  - glyph: job.gpu.failure
    words: cudaSuccess|hipSuccess|cublas check|runtime
    pattern: 'Check failed: \w+ == (?:cuda|hip)Success\b|cublas runtime error ?: (?:the GPU program failed|library not initialized|an internal operation failed)'
    match: 'F kernel.cu:17] Check failed: err == hipSuccess (98 vs. 0)'
    no_match: if (err == cudaSuccess) return;
    source: TensorFlow logs in bug reports; the cuBLAS wordings are unverified

  # By number alone.
  - glyph: job.gpu.ecc
    words: CUDA error|failure
    pattern: '(?i:cuda (?:runtime |driver )?(?:error|failure)(?: code)?)[ :=(]+214\b'
    match: 'RuntimeError: CUDA error 214 in fused_attention'
    no_match: CUDA error 2140
    source: 'CUDA''s error numbers; the wording is unverified'

  - glyph: job.gpu.nvlink
    words: CUDA error|failure
    pattern: '(?i:cuda (?:runtime |driver )?(?:error|failure)(?: code)?)[ :=(]+220\b'
    match: 'RuntimeError: CUDA error 220 in fused_attention'
    no_match: CUDA error 2200
    source: 'CUDA''s error numbers; the wording is unverified'

  - glyph: job.gpu.bad_access
    words: CUDA error|failure
    pattern: '(?i:cuda (?:runtime |driver )?(?:error|failure)(?: code)?)[ :=(]+(?:700|715|716|718)\b'
    match: 'RuntimeError: CUDA error 700 in fused_attention'
    no_match: CUDA error 7000
    source: 'CUDA''s error numbers; the wording is unverified'

  - glyph: job.gpu.assert
    words: CUDA error|failure
    pattern: '(?i:cuda (?:runtime |driver )?(?:error|failure)(?: code)?)[ :=(]+710\b'
    match: 'RuntimeError: CUDA error 710 in fused_attention'
    no_match: CUDA error 7100
    source: 'CUDA''s error numbers; the wording is unverified'

  - glyph: job.gpu.failure
    words: CUDA error|failure
    pattern: '(?i:cuda (?:runtime |driver )?(?:error|failure)(?: code)?)[ :=(]+(?:702|714|719|999)\b'
    match: 'RuntimeError: CUDA error 719 in fused_attention'
    no_match: CUDA error 7190
    source: 'CUDA''s error numbers; the wording is unverified'

  - glyph: job.gpu.fabric_not_ready
    words: CUDA error|failure
    pattern: '(?i:cuda (?:runtime |driver )?(?:error|failure)(?: code)?)[ :=(]+802\b'
    match: 'RuntimeError: CUDA error 802 in fused_attention'
    no_match: CUDA error 8020
    source: 'CUDA''s error numbers; the wording is unverified'
