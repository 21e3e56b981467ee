"""Runs some of OpenCV's operations once each, on an OpenCL device. An argument gives the pictures' side."""

import sys

import cv2
import numpy

assert cv2.ocl.useOpenCL()
side = int(sys.argv[1])
random = numpy.random.default_rng(1)
colour = cv2.UMat(random.integers(0, 256, (side, side, 3), dtype=numpy.uint8))
real = cv2.UMat(random.random((side, side), dtype=numpy.float32))
grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
cv2.transpose(real)
cv2.gemm(real, real, 1, None, 0)
cv2.equalizeHist(grey)
cv2.integral(real)
cv2.reduce(real, 1, cv2.REDUCE_SUM)
cv2.moments(grey)
cv2.medianBlur(grey, 3)
cv2.GaussianBlur(real, (9, 9), 2)
cv2.bilateralFilter(grey, 5, 20, 2)
cv2.createCLAHE().apply(grey)
cv2.dft(real)
cv2.pyrDown(real).get()
