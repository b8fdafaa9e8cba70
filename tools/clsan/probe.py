"""The tiny OpenCL program of `clsan doctor`. It uses ctypes, as no compiler may be at hand.

With no argument it prints the loader and the devices as JSON. With a device's number it uses a map after its unmap.
"""

import ctypes
import json
import sys
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p

_PLATFORM_NAME, _DEVICE_NAME = 0x0902, 0x102B
_ALL_DEVICES, _READ_WRITE, _MAP_FOR_WRITING = c_uint64(0xFFFFFFFF), c_uint64(1), c_uint64(2)
_BYTES = c_size_t(1 << 16)
_MAX_HANDLES = 64


class OpenCL:
    def __init__(self) -> None:
        self.api = ctypes.CDLL("libOpenCL.so.1")

    def platforms(self) -> list[c_void_p]:
        return self._handles("clGetPlatformIDs")

    def devices(self, platform: c_void_p) -> list[c_void_p]:
        return self._handles("clGetDeviceIDs", platform, _ALL_DEVICES)

    def name(self, function: str, handle: c_void_p, query: int) -> str:
        name = ctypes.create_string_buffer(1024)
        self.api[function](handle, query, c_size_t(len(name)), name, None)
        return name.value.decode(errors="replace")

    def create(self, function: str, *arguments: object) -> c_void_p:
        call = self.api[function]
        call.restype = c_void_p
        status = ctypes.c_int()
        made = call(*arguments, byref(status))
        if not made:
            sys.exit(f"{function} failed with error {status.value}")
        return c_void_p(made)

    def _handles(self, function: str, *arguments: object) -> list[c_void_p]:
        handles, count = (c_void_p * _MAX_HANDLES)(), c_uint()
        failed = self.api[function](*arguments, _MAX_HANDLES, handles, byref(count))
        return [] if failed else [c_void_p(handle) for handle in handles[: count.value]]


def describe(cl: OpenCL) -> None:
    platforms = [
        {
            "name": cl.name("clGetPlatformInfo", platform, _PLATFORM_NAME),
            "devices": [cl.name("clGetDeviceInfo", device, _DEVICE_NAME) for device in cl.devices(platform)],
        }
        for platform in cl.platforms()
    ]
    with open("/proc/self/maps", errors="replace") as maps:
        loader = next((line.split(maxsplit=5)[5].strip() for line in maps if "/libOpenCL" in line), "libOpenCL.so.1")
    print(json.dumps({"loader": loader, "platforms": platforms}))


def use_after_unmap(cl: OpenCL, device_number: int) -> None:
    device = [device for platform in cl.platforms() for device in cl.devices(platform)][device_number]
    context = cl.create("clCreateContext", None, 1, byref(device), None, None)
    queue = cl.create("clCreateCommandQueue", context, device, c_uint64(0))
    buffer = cl.create("clCreateBuffer", context, _READ_WRITE, _BYTES, None)
    mapped = cl.create("clEnqueueMapBuffer", queue, buffer, 1, _MAP_FOR_WRITING, c_size_t(0), _BYTES, 0, None, None)
    ctypes.memset(mapped, 7, _BYTES.value)
    cl.api.clEnqueueUnmapMemObject(queue, buffer, mapped, 0, None, None)
    cl.api.clFinish(queue)
    ctypes.string_at(mapped, 4)


def main() -> None:
    try:
        cl = OpenCL()
    except OSError as error:
        sys.exit(f"no OpenCL loader ({error}); on Debian or Ubuntu, install ocl-icd-libopencl1")
    if sys.argv[1:]:
        use_after_unmap(cl, int(sys.argv[1]))
    else:
        describe(cl)


if __name__ == "__main__":
    main()
