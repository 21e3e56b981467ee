"""Computes with pyopencl's arrays, in many short steps."""

import numpy
import pyopencl
import pyopencl.array

queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
numbers = pyopencl.array.to_device(queue, numpy.arange(100_000, dtype=numpy.float32))
for _ in range(3000):
    pyopencl.array.sum(numbers * numbers + 1).get()
