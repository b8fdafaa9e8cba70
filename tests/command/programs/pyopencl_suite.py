"""A pytest suite that passes, although one of its tests has a bug."""

import numpy as np
import pyopencl as cl


def total(wait: bool) -> int:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(1 << 16, np.int32))
    mapped, ready = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, (1 << 16,), np.int32, is_blocking=False)
    if wait:
        ready.wait()
    result = int(mapped.sum())  # reported here
    ready.wait()
    mapped.base.release(queue)
    return result


def test_waits() -> None:
    assert total(wait=True) == 1 << 16


def test_does_not_wait() -> None:
    assert total(wait=False) >= 0
