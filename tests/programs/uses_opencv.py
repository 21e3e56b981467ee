"""Filters an image with OpenCV on an OpenCL device, and prints a digest of the result."""

import hashlib

import cv2
import numpy

assert cv2.ocl.useOpenCL()
pixels = numpy.random.default_rng(1).integers(0, 256, (240, 320, 3), dtype=numpy.uint8)
grey = cv2.cvtColor(cv2.UMat(pixels), cv2.COLOR_BGR2GRAY)
edges = cv2.Sobel(cv2.GaussianBlur(grey, (5, 5), 1.5), cv2.CV_8U, 1, 0)
print(hashlib.sha256(edges.get().tobytes()).hexdigest())
