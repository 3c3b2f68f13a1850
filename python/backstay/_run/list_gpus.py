"""A program that prints the PCI address of each GPU, in the order in which a worker would number them.

Only the driver knows that order for certain, given CUDA_VISIBLE_DEVICES, CUDA_DEVICE_ORDER, MIG and device
cgroups. Asking it makes no context, but a process that has asked can no longer fork a worker.
The argument is PyTorch's folder of libraries, where a build for ROCm has its own HIP.
"""

import ctypes
import os
import sys


def cuda_addresses() -> list[str]:
    cuda = ctypes.CDLL("libcuda.so.1")
    count, device, text = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(32)
    _check(cuda.cuInit(0))
    _check(cuda.cuDeviceGetCount(ctypes.byref(count)))
    addresses = []
    for index in range(count.value):
        _check(cuda.cuDeviceGet(ctypes.byref(device), index))
        _check(cuda.cuDeviceGetPCIBusId(text, len(text), device))
        addresses.append(text.value.decode())
    return addresses


def hip_addresses(libraries: str) -> list[str]:
    bundled = os.path.join(libraries, "libamdhip64.so")
    hip = ctypes.CDLL(bundled if os.path.exists(bundled) else "libamdhip64.so")
    count, text = ctypes.c_int(), ctypes.create_string_buffer(32)
    _check(hip.hipGetDeviceCount(ctypes.byref(count)))
    addresses = []
    for index in range(count.value):
        _check(hip.hipDeviceGetPCIBusId(text, len(text), index))
        addresses.append(text.value.decode())
    return addresses


def _check(status: int) -> None:
    if status != 0:
        raise OSError(f"the driver answered with error {status}")


def main(libraries: str) -> None:
    is_rocm = os.path.exists(os.path.join(libraries, "libtorch_hip.so"))
    print(*(hip_addresses(libraries) if is_rocm else cuda_addresses()), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
