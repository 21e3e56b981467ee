"""Calls OpenCL through ctypes. Each call that gets a line prints where Python itself says it is."""
# ruff: noqa: S102
import ctypes
import sys
import threading

cl = ctypes.CDLL("libOpenCL.so.1")
cl.clCreateContext.restype = cl.clCreateCommandQueue.restype = ctypes.c_void_p
platform, device = ctypes.c_void_p(), ctypes.c_void_p()
cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
cl.clGetDeviceIDs(platform, 4, 1, ctypes.byref(device), None)
context = ctypes.c_void_p(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
handle = ctypes.c_void_p(cl.clCreateCommandQueue(context, device, 0, None))


def queue():
    frame = sys._getframe(1)
    print(f"{frame.f_code.co_filename}:{frame.f_lineno} {frame.f_code.co_name}")
    return handle


def größe():
    yield cl.clFinish(queue())


def nested(depth):
    return nested(depth - 1) if depth else cl.clFinish(queue())


library = {"cl": cl}
source = "def outer(q): inner(q)\ndef inner(q): deepest(q)\ndef deepest(q): cl.clFinish(q)"
exec(compile(source, "/opt/site-packages/library.py", "exec"), library)

# Often enough for the interpreter to specialise the instructions.
for _ in range(100):
    cl.clFinish(queue())
list(größe())
nested(400)
thread = threading.Thread(target=nested, args=[0])
thread.start()
thread.join()
# Each code object may get the address of the one before.
for gap in [0, 1, 127, 128, 300, 70000]:
    long_line = "x = " + "+len('')" * (gap % 200 + 1)
    text = f"while True:\n {long_line}" + "\n" * gap + "\n cl.clFinish(queue())\n break"
    exec(compile(text, f"/cells/计算{gap}.py", "exec"))
library["outer"](queue())
