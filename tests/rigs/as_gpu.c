/* An OpenCL layer that makes PoCL's CPU device call itself a GPU, so that OpenVINO's real GPU plugin accepts it.
 *
 * While FIXED_US is set, a kernel computes nothing: it keeps the device for at least that many microseconds, and
 * reports exactly that many. A program may change it whenever no inference runs. Without it kernels do run, but those
 * that are written for Intel's subgroups may overrun their buffers.
 *
 * While the file named in HOLD_BUILDS exists, no compilation ends. With STRAY_CLOCK set, kernels are stamped as queued
 * by another clock than the one that stamps their start.
 */
#include <stdlib.h>
#include <unistd.h>

#include "../../native/opencl_abi.h"

enum { DEVICE_TYPE = 0x1000, TYPE_GPU = 4 };
#define EVERY_TYPE UINT32_MAX

typedef int32_t (*list_devices)(cl_handle platform, uint64_t type, uint32_t room, cl_handle *devices, uint32_t *count);
typedef int32_t (*enqueue_native)(cl_handle queue, void (*function)(void *), void *argument, size_t size,
                                  uint32_t buffers, const cl_handle *buffer_list, const void **places, uint32_t waits,
                                  const cl_handle *wait_list, cl_handle *event);
typedef int32_t (*build_function)(cl_handle program, uint32_t count, const cl_handle *devices, const char *options,
                                  cl_function notify, void *argument);

static const cl_function *driver;
static char *hold_file;

static unsigned fixed_us(void)
{
    const char *setting = getenv("FIXED_US");
    return setting ? (unsigned)atoi(setting) : 0;
}

static int32_t get_device_ids(cl_handle platform, uint64_t type, uint32_t room, cl_handle *devices, uint32_t *count)
{
    (void)type;
    return ((list_devices)driver[CL_GET_DEVICE_IDS])(platform, EVERY_TYPE, room, devices, count);
}

static int32_t get_device_info(cl_handle device, uint32_t key, size_t size, void *value, size_t *written)
{
    int32_t error = ((cl_query)driver[CL_GET_DEVICE_INFO])(device, key, size, value, written);
    if (!error && value && key == DEVICE_TYPE)
        *(uint64_t *)value = TYPE_GPU;
    return error;
}

static int32_t build_program(cl_handle program, uint32_t count, const cl_handle *devices, const char *options,
                             cl_function notify, void *argument)
{
    while (hold_file && !access(hold_file, F_OK))
        usleep(1000);
    return ((build_function)driver[CL_BUILD_PROGRAM])(program, count, devices, options, notify, argument);
}

static void occupy(void *microseconds) { usleep(*(unsigned *)microseconds); }

static int32_t enqueue_kernel(cl_handle queue, cl_handle kernel, uint32_t dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, uint32_t waits, const cl_handle *wait_list,
                              cl_handle *event)
{
    cl_enqueue_kernel enqueue = (cl_enqueue_kernel)driver[CL_ENQUEUE_KERNEL];
    enqueue_native call = (enqueue_native)driver[CL_ENQUEUE_NATIVE_KERNEL];
    unsigned microseconds = fixed_us();
    if (microseconds)
        return call(queue, occupy, &microseconds, sizeof microseconds, 0, NULL, NULL, waits, wait_list, event);
    return enqueue(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}

static int32_t get_event_profiling_info(cl_handle event, uint32_t key, size_t size, void *value, size_t *written)
{
    cl_query query = (cl_query)driver[CL_GET_EVENT_PROFILING_INFO];
    if (value && key == CL_COMMAND_QUEUED && getenv("STRAY_CLOCK")) {
        *(uint64_t *)value = 0;
        return 0;
    }
    if (!fixed_us() || !value || key != CL_COMMAND_END)
        return query(event, key, size, value, written);
    int32_t error = query(event, CL_COMMAND_START, size, value, written);
    if (!error)
        *(uint64_t *)value += 1000ull * fixed_us();
    return error;
}

int32_t clGetLayerInfo(uint32_t key, size_t size, void *value, size_t *written)
{
    return cl_layer_info(key, size, value, written);
}

int32_t clInitLayer(uint32_t entries, const cl_function *below, uint32_t *own_entries, const cl_function **own)
{
    static const cl_function table[CL_ENTRIES] = {
        [CL_GET_DEVICE_IDS] = (cl_function)get_device_ids,
        [CL_GET_DEVICE_INFO] = (cl_function)get_device_info,
        [CL_BUILD_PROGRAM] = (cl_function)build_program,
        [CL_ENQUEUE_KERNEL] = (cl_function)enqueue_kernel,
        [CL_GET_EVENT_PROFILING_INFO] = (cl_function)get_event_profiling_info,
    };
    if (entries < CL_ENTRIES)
        return CL_INVALID_VALUE;
    hold_file = getenv("HOLD_BUILDS");
    driver = below;
    *own_entries = CL_ENTRIES;
    *own = table;
    return 0;
}
