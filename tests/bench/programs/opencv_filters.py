"""Filters frames with OpenCV on an OpenCL device."""

import cv2
import numpy

assert cv2.ocl.useOpenCL()
frame = cv2.UMat(numpy.random.default_rng(1).integers(0, 256, (480, 640, 3), dtype=numpy.uint8))
for _ in range(300):
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    cv2.Sobel(cv2.GaussianBlur(grey, (5, 5), 1.5), cv2.CV_8U, 1, 0).get()
