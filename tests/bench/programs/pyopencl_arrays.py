"""Computes with pyopencl's arrays, in many short steps."""

import numpy
import pyopencl
import pyopencl.array
import timed_loop

device = pyopencl.get_platforms()[0].get_devices()[0]
queue = pyopencl.CommandQueue(pyopencl.Context([device]))
numbers = pyopencl.array.to_device(queue, numpy.arange(100_000, dtype=numpy.float32))
timed_loop.run(device.name, lambda: pyopencl.array.sum(numbers * numbers + 1).get())
