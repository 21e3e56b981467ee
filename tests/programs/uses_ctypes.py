"""Prints the name of the first platform, with two calls through ctypes."""

import ctypes

loader = ctypes.CDLL("libOpenCL.so.1")
platform = ctypes.c_void_p()
name = ctypes.create_string_buffer(256)
loader.clGetPlatformIDs(1, ctypes.byref(platform), None)
loader.clGetPlatformInfo(platform, 0x0902, ctypes.c_size_t(256), name, None)
print(name.value.decode())
