"""Calls OpenCL through ctypes. Each call that gets a line prints where Python itself says it is."""
# ruff: noqa: S102
import ctypes
import sys
import threading
import types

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


class Built:
    def __init__(self):
        cl.clFinish(queue())


# The interpreter comes to call a constructor through a frame of its own.
exec(compile("class Built:\n def __init__(self, q): cl.clFinish(q)", "/site-packages/b.py", "exec"), library)
for _ in range(100):
    Built()
    library["Built"](queue())
# Short names that differ in one bit, as their lines do.
for number in range(1, 4):
    exec(compile("cl.clFinish(queue())\n" * 20, f"job{number}.py", "exec"))


# Code objects and their parts get the addresses of those before, and differ in one part only. Python has
# hashed the parts in the second round, and not in the first.
def template():
    cl.clFinish(queue())


def shifted():

    cl.clFinish(queue())


TABLE = "co_linetable" if sys.version_info >= (3, 10) else "co_lnotab"
for look_at in [id, hash]:
    for key in ["co_filename", "co_name", "co_firstlineno", TABLE]:
        for number in range(8):
            if key == TABLE:
                part = bytes(bytearray(getattr([template, shifted][number % 2].__code__, TABLE)))
            else:
                part = number + 1 if key == "co_firstlineno" else f"part {number}"
            look_at(part)
            function = types.FunctionType(template.__code__.replace(**{key: part}), globals())
            function()
            del function, part
library["outer"](queue())
