"""Uses PyOpenCL with Python's own fault handler on: `pyopencl_workout.py correct|wrong`."""

import faulthandler
import sys

import numpy as np
import pyopencl as cl

COUNT = 100_000


def work_correctly(queue: cl.CommandQueue, buffer: cl.Buffer) -> None:
    source = np.arange(COUNT, dtype=np.int32)
    results = np.zeros_like(source)
    uploaded = cl.enqueue_copy(queue, buffer, source, is_blocking=False)
    cl.enqueue_copy(queue, results, buffer, is_blocking=False, wait_for=[uploaded]).wait()
    assert (results == source).all()
    mapped, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, (COUNT,), np.int32)
    assert (mapped == source).all()
    mapped.base.release(queue).wait()


def work_wrongly(queue: cl.CommandQueue, buffer: cl.Buffer) -> None:
    mapped, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, (COUNT,), np.int32)
    mapped.base.release(queue).wait()
    print(mapped[COUNT // 2])  # error: use-after-unmap
    results = np.zeros(COUNT, dtype=np.int32)
    fetched = cl.enqueue_copy(queue, results, buffer, is_blocking=False)
    print(results.sum())  # error: read-not-ready
    fetched.wait()


def main() -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, COUNT * 4)
    work_correctly(queue, buffer)
    faulthandler.enable()
    if sys.argv[1] == "wrong":
        work_wrongly(queue, buffer)
    work_correctly(queue, buffer)


main()
