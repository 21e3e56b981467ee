"""Sends a million floats through SYCL three times, and prints their sums."""

import dpnp
import numpy

for value in range(3):
    on_device = dpnp.asarray(numpy.full(1_000_000, value, numpy.float32))
    # On a CPU, oneMKL computes `floor` without any command.
    print(dpnp.asnumpy(dpnp.floor(on_device) * 2).sum())
