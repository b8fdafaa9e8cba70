"""The tiny OpenCL program of `clsan doctor`. It uses ctypes, as no compiler may be at hand.

With no argument it prints the loader and the devices as JSON. With a device's number and the name of a
method of Bugs, it makes that mistake.
"""

import ctypes
import json
import sys
from ctypes import byref, c_char_p, c_size_t, c_uint, c_uint64, c_void_p

_PLATFORM_NAME, _DEVICE_NAME = 0x0902, 0x102B
_ALL_DEVICES, _READ_WRITE, _MAP_FOR_WRITING = c_uint64(0xFFFFFFFF), c_uint64(1), c_uint64(2)
_USE_HOST_PTR = c_uint64(8)
_LARGE, _SMALL = 1 << 18, 64
_NO_EVENTS = (0, None, None)
_MAX_HANDLES = 64
_KERNEL = b"kernel void overrun(global int* out) { out[get_global_id(0) + 1] = 1; }"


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

    def call(self, function: str, *arguments: object) -> None:
        if status := self.api[function](*arguments):
            sys.exit(f"{function} failed with error {status}")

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


class Bugs:
    """Each needs another way of watching."""

    def __init__(self, cl: OpenCL, device_number: int) -> None:
        device = [device for platform in cl.platforms() for device in cl.devices(platform)][device_number]
        self._cl = cl
        self._context = cl.create("clCreateContext", None, 1, byref(device), None, None)
        self._queue = cl.create("clCreateCommandQueue", self._context, device, c_uint64(0))
        self._buffer = cl.create("clCreateBuffer", self._context, _READ_WRITE, c_size_t(_LARGE), None)
        self._libc = ctypes.CDLL(None)
        self._libc.calloc.restype = c_void_p
        self._fill(self._buffer)

    def use_after_unmap(self) -> None:
        whole = self._buffer, 1, _MAP_FOR_WRITING, c_size_t(0), c_size_t(_LARGE)
        mapped = self._cl.create("clEnqueueMapBuffer", self._queue, *whole, *_NO_EVENTS)
        self._cl.api.clEnqueueUnmapMemObject(self._queue, self._buffer, mapped, *_NO_EVENTS)
        self.finish()
        _load(mapped, 0)

    def early_load(self) -> None:
        _load(self._transfer("clEnqueueReadBuffer", _LARGE), _LARGE // 2)

    def early_small_load(self) -> None:
        _load(self._transfer("clEnqueueReadBuffer", _SMALL), 0)

    def early_small_store(self) -> None:
        ctypes.memset(self._transfer("clEnqueueWriteBuffer", _SMALL), 1, _SMALL)

    def stale_load(self) -> None:
        host = self._allocate(_LARGE)
        self._fill(self._cl.create("clCreateBuffer", self._context, _USE_HOST_PTR, c_size_t(_LARGE), host))
        _load(host, _LARGE // 2)

    def early_free(self) -> None:
        self._libc.free(self._transfer("clEnqueueWriteBuffer", 1 << 12))

    def kernel_overrun(self) -> None:
        # An odd size, so that the store hits only the driver's padding if nothing stops it.
        items = 15
        buffer = self._cl.create("clCreateBuffer", self._context, _READ_WRITE, c_size_t(4 * items), None)
        program = self._cl.create("clCreateProgramWithSource", self._context, 1, byref(c_char_p(_KERNEL)), None)
        self._cl.call("clBuildProgram", program, 0, None, None, None, None)
        kernel = self._cl.create("clCreateKernel", program, b"overrun")
        self._cl.call("clSetKernelArg", kernel, 0, c_size_t(ctypes.sizeof(buffer)), byref(buffer))
        self._cl.call("clEnqueueNDRangeKernel", self._queue, kernel, 1, None, byref(c_size_t(items)), None, *_NO_EVENTS)

    def finish(self) -> None:
        self._cl.api.clFinish(self._queue)

    def _allocate(self, size: int) -> c_void_p:
        return c_void_p(self._libc.calloc(c_size_t(1), c_size_t(size)))

    def _fill(self, buffer: c_void_p) -> None:
        pattern = byref(c_uint(7)), c_size_t(4)
        self._cl.api.clEnqueueFillBuffer(self._queue, buffer, *pattern, c_size_t(0), c_size_t(_LARGE), *_NO_EVENTS)
        self.finish()

    def _transfer(self, function: str, size: int) -> c_void_p:
        """Returns the host's side of a transfer that is still pending."""
        host = self._allocate(size)
        self._cl.api[function](self._queue, self._buffer, 0, c_size_t(0), c_size_t(size), host, *_NO_EVENTS)
        return host


def _load(memory: c_void_p, offset: int) -> int:
    return c_uint.from_address((memory.value or 0) + offset).value


def main() -> None:
    try:
        cl = OpenCL()
    except OSError as error:
        sys.exit(f"no OpenCL loader ({error}); on Debian or Ubuntu, install ocl-icd-libopencl1")
    if sys.argv[1:]:
        bugs = Bugs(cl, int(sys.argv[1]))
        getattr(bugs, sys.argv[2])()
        bugs.finish()
    else:
        describe(cl)


if __name__ == "__main__":
    main()
