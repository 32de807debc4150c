#include <CL/cl_ext.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "device/internal.h"

enum {
    MAX_PLATFORMS = 16
};

struct found {
    cl_device_id id;
    struct device_info info;
    bool is_pocl;
};

#define QUERY(id, name, value) \
    (clGetDeviceInfo(id, name, sizeof(value), &(value), NULL) == CL_SUCCESS)

static bool describe(cl_device_id id, struct found *found)
{
    char name[1024], driver[1024], version[1024];
    cl_device_type type;
    cl_device_fp_config doubles;
    cl_uint major, minor;
    size_t group_size;
    struct device_info info = {0};
    if (!QUERY(id, CL_DEVICE_NAME, name) || !QUERY(id, CL_DRIVER_VERSION, driver) ||
        !QUERY(id, CL_DEVICE_VERSION, version) || !QUERY(id, CL_DEVICE_TYPE, type) ||
        !QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info.memory) ||
        !QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info.largest_buffer) ||
        !QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, info.local_memory) ||
        !QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, info.units) ||
        !QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size))
        return false;
    if (!QUERY(id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles) || !doubles) {
        log_warning("passing over %s, which has no float64", name);
        return false;
    }
    snprintf(info.name, sizeof info.name, "%.127s", name);
    snprintf(info.driver, sizeof info.driver, "%.127s", driver);
    info.is_gpu = !(type & CL_DEVICE_TYPE_CPU);
    info.max_group_size = (uint32_t)group_size;
    if (strstr(version, "CUDA") && QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, major) &&
        QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, minor))
        info.ptx_arch = 10 * major + minor;
    *found = (struct found){id, info, strcasestr(version, "pocl")};
    return true;
}

/* Every process must number the devices alike, whatever order the loader found them in. */
static void insert_in_order(struct found *list, size_t count, const struct found *found)
{
    for (; count > 0 && strcmp(list[count - 1].info.name, found->info.name) > 0; count--)
        list[count] = list[count - 1];
    list[count] = *found;
}

static size_t find_devices(const char *cache_path, struct found list[DEVICE_MAX_COUNT])
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count;
    size_t count = 0;
    opencl_load_drivers(cache_path);
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint p = 0; p < MIN(platform_count, MAX_PLATFORMS); p++) {
        cl_device_id ids[DEVICE_MAX_COUNT];
        cl_uint id_count;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, DEVICE_MAX_COUNT, ids, &id_count) !=
            CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < MIN(id_count, DEVICE_MAX_COUNT) && count < DEVICE_MAX_COUNT; d++) {
            struct found found;
            if (describe(ids[d], &found))
                insert_in_order(list, count++, &found);
        }
    }
    return count;
}

bool device_list(const char *cache_path, struct device_info infos[DEVICE_MAX_COUNT], size_t *count,
                 struct error *error)
{
    struct found list[DEVICE_MAX_COUNT];
    *count = find_devices(cache_path, list);
    for (size_t i = 0; i < *count; i++)
        infos[i] = list[i].info;
    return *count > 0 ||
           error_set(error, ERROR_UNAVAILABLE,
                     "no OpenCL device found; install your GPU's OpenCL driver (on Debian, "
                     "nvidia-opencl-icd), or pocl-opencl-icd to compute on the CPU");
}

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

static int open_cache(const char *cache_path)
{
    char path[PATH_MAX];
    struct error error;
    snprintf(path, sizeof path, "%s/programs", cache_path);
    int folder = file_make_folder(path, &error);
    if (folder < 0)
        log_warning("programs will not be cached: %s", error.message);
    return folder;
}

struct device *device_open(const struct device_options *options, struct error *error)
{
    struct found list[DEVICE_MAX_COUNT];
    if (options->index >= find_devices(options->cache_path, list)) {
        error_fill(error, ERROR_UNAVAILABLE, "", "the driver no longer offers this device");
        return NULL;
    }
    const struct found *found = &list[options->index];
    struct device *device = malloc(sizeof *device);
    if (!device) {
        error_memory(error);
        return NULL;
    }
    /* The driver needs some of a GPU's memory, and the rest of the machine much of a CPU's. */
    uint64_t usable = found->info.memory / 16 * (found->info.is_gpu ? 15 : 8);
    *device = (struct device){
        .info = found->info,
        .id = found->id,
        .gpu_shape = found->info.is_gpu || options->force_gpu_shape,
        /* NVIDIA never suspends a started group for good, and PoCL runs each to its end. */
        .forward_progress = found->info.ptx_arch >= 70 || (found->is_pocl && !found->info.is_gpu),
        .cache_folder = open_cache(options->cache_path),
        .driver_caches = found->is_pocl,
        .memory_limit = options->memory_cap ? MIN(options->memory_cap, found->info.memory) : usable,
    };
    if (connect_device(device, error))
        return device;
    device_close(device);
    return NULL;
}

void device_close(struct device *device)
{
    transfer_free_staging(device);
    memory_free_all(device);
    program_free_all(device);
    if (device->queue)
        clReleaseCommandQueue(device->queue);
    if (device->context)
        clReleaseContext(device->context);
    if (device->cache_folder >= 0)
        close(device->cache_folder);
    free(device);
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
