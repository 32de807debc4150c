#include <stdlib.h>
#include <string.h>

#include "device/internal.h"

static bool connect_device(struct device *device, struct error *error)
{
    cl_int status;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    if (!opencl_check(status, "create a context", error))
        return false;
    device->queue =
        clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
    return opencl_check(status, "create a command queue", error);
}

struct device *device_open(const struct device_options *options, _Atomic uint64_t *witness,
                           struct error *error)
{
    struct census census;
    int cache_folder = disk_cache_open(options); /* first, since loading the drivers needs it */
    census_take(options, &census);
    if (options->index >= census.count) {
        error_fill(error, ERROR_UNAVAILABLE, "", "the driver no longer offers this device");
        return NULL;
    }
    const struct found_device *found = &census.devices[options->index];
    struct device *device = malloc(sizeof *device);
    if (!device) {
        error_memory(error);
        return NULL;
    }
    *device = (struct device){
        .options = options,
        .info = found->info,
        .id = found->id,
        .gpu_shape = found->info.is_gpu || options->force_gpu_shape,
        /* NVIDIA never suspends a started group for good, and PoCL runs each to its end. */
        .forward_progress = found->info.ptx_arch >= 70 || (found->is_pocl && !found->info.is_gpu),
        .cache_folder = cache_folder,
        .driver_caches = found->is_pocl,
        .compiler = {.lock = PTHREAD_MUTEX_INITIALIZER, .asked = PTHREAD_COND_INITIALIZER},
        .turns = {.lock = PTHREAD_MUTEX_INITIALIZER, .witness = witness},
        .memory_limit = found->info.usable_memory,
    };
    if (connect_device(device, error) && compiler_start(device, error))
        return device;
    free(device);
    return NULL;
}

struct turns *device_turns(struct device *device)
{
    return &device->turns;
}

const struct device_info *device_describe(const struct device *device)
{
    return &device->info;
}

uint64_t device_memory_used(const struct device *device)
{
    return device->memory_used;
}

bool device_is_lost(const struct device *device)
{
    return device->lost;
}

bool device_matches(const struct device_info *info, const char *spec)
{
    if (strcmp(spec, "auto") == 0 || strcmp(spec, "all") == 0)
        return true;
    if (strcmp(spec, "gpu") == 0 || strcmp(spec, "cpu") == 0)
        return info->is_gpu == (spec[0] == 'g');
    return strcasestr(info->name, spec);
}
