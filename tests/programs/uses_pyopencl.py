"""Computes with pyopencl's arrays, and prints the platform and the result."""

import numpy
import pyopencl
import pyopencl.array

platform = pyopencl.get_platforms()[0]
queue = pyopencl.CommandQueue(pyopencl.Context(platform.get_devices()))
numbers = pyopencl.array.to_device(queue, numpy.arange(10_000, dtype=numpy.int64))
print(platform.version, pyopencl.array.sum(numbers * numbers + 1).get())
