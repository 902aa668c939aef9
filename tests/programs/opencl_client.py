"""Plays the GPU plugin to the collector: one inference of 1,800 kernels, in two layers.

It waits only at the end, and asks for no kernel's event. The device keeps up with the first half,
and gets the second only once all of that is enqueued. The rig needs no real kernel.
"""

import ctypes
import os

import ittapi

ANY_DEVICE = ctypes.c_uint64(0xFFFFFFFF)
EVENT_STATUS = 0x11D3
COMPLETE = 0

os.environ["FIXED_US"] = "10"
cl = ctypes.CDLL("libOpenCL.so.1")
for function in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateUserEvent):
    function.restype = ctypes.c_void_p
platform = ctypes.c_void_p()
device = ctypes.c_void_p()
assert cl.clGetPlatformIDs(1, ctypes.byref(platform), None) == 0
assert cl.clGetDeviceIDs(platform, ANY_DEVICE, 1, ctypes.byref(device), None) == 0
context = ctypes.c_void_p(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
queue = ctypes.c_void_p(cl.clCreateCommandQueue(context, device, ctypes.c_uint64(0), None))


def let_device_catch_up():
    """Without a wait that the collector would see."""
    marker = ctypes.c_void_p()
    assert cl.clEnqueueMarkerWithWaitList(queue, 0, None, ctypes.byref(marker)) == 0
    status = ctypes.c_int32(-1)
    size = ctypes.c_size_t(ctypes.sizeof(status))
    while status.value != COMPLETE:
        os.sched_yield()
        assert cl.clGetEventInfo(marker, EVENT_STATUS, size, ctypes.byref(status), None) == 0


def layer(name, kernels, after_each):
    with ittapi.task(name, domain="ov::op::gpu"):
        for _ in range(kernels):
            assert cl.clEnqueueNDRangeKernel(queue, None, 1, None, None, None, 0, None, None) == 0
            after_each()


def half(after_each):
    for _ in range(300):
        layer("gemm:double", 2, after_each)
        layer("eltwise:single", 1, after_each)


with ittapi.task("SyncInferenceGPU::infer::net", domain="ov::phases::gpu::inference"):
    half(let_device_catch_up)
    gate = ctypes.c_void_p(cl.clCreateUserEvent(context, None))
    assert cl.clEnqueueBarrierWithWaitList(queue, 1, ctypes.byref(gate), None) == 0
    half(lambda: None)
    assert cl.clSetUserEventStatus(gate, COMPLETE) == 0
    assert cl.clFinish(queue) == 0
