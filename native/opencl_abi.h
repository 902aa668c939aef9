/* What a layer needs of OpenCL: a library that the ICD loader puts between a program and its driver. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct cl_object *cl_handle;
typedef void (*cl_function)(void);

/* Places in the loader's table of functions, which only ever grows at its end. */
enum cl_entry {
    CL_GET_DEVICE_IDS = 2,
    CL_GET_DEVICE_INFO = 3,
    CL_CREATE_QUEUE = 9,
    CL_GET_QUEUE_INFO = 12,
    CL_BUILD_PROGRAM = 30,
    CL_WAIT_FOR_EVENTS = 41,
    CL_GET_EVENT_INFO = 42,
    CL_RETAIN_EVENT = 43,
    CL_RELEASE_EVENT = 44,
    CL_GET_EVENT_PROFILING_INFO = 45,
    CL_FINISH = 47,
    CL_ENQUEUE_KERNEL = 59,
    CL_ENQUEUE_NATIVE_KERNEL = 61,
    CL_CREATE_QUEUE_WITH_PROPERTIES = 123,
    CL_ENTRIES,
};

enum {
    CL_COMPLETE = 0, /* of a command: above it is under way, and below it has failed */
    CL_INVALID_VALUE = -30,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_EVENT_STATUS = 0x11d3,
    CL_COMMAND_QUEUED = 0x1280,
    CL_COMMAND_START = 0x1282,
    CL_COMMAND_END = 0x1283,
    CL_LAYER_API_VERSION = 0x4240,
    CL_LAYER_API_VERSION_100 = 100,
};

typedef int32_t (*cl_query)(cl_handle object, uint32_t key, size_t size, void *value, size_t *written);
typedef int32_t (*cl_action)(cl_handle object);
typedef int32_t (*cl_enqueue_kernel)(cl_handle queue, cl_handle kernel, uint32_t dimensions, const size_t *offset,
                                     const size_t *global, const size_t *local, uint32_t waits,
                                     const cl_handle *wait_list, cl_handle *event);

/* A layer's answer to clGetLayerInfo. */
static inline int32_t cl_layer_info(uint32_t key, size_t size, void *value, size_t *written)
{
    if (key != CL_LAYER_API_VERSION || (value && size < sizeof(uint32_t)))
        return CL_INVALID_VALUE;
    if (value)
        *(uint32_t *)value = CL_LAYER_API_VERSION_100;
    if (written)
        *written = sizeof(uint32_t);
    return 0;
}
