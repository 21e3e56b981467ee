"""Marks ranges with the module of the wheel."""

import cltrace
import numpy as np
import pyopencl as cl
import pyopencl.array

queue = cl.CommandQueue(cl.create_some_context(False))
ones = pyopencl.array.to_device(queue, np.ones(1000, np.float32))


@cltrace.range('step "<b>')
def step():
    return (ones + ones).get()[0]


with cltrace.range("all"):
    assert sum(step() for _ in range(5)) == 10
