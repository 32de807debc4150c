/* Finds the devices that can run the kernels, and says why the others cannot. */
#include <CL/cl_ext.h>
#include <stdio.h>
#include <string.h>

#include "device/hardware.h"
#include "device/internal.h"

enum {
    MAX_PLATFORMS = 16
};

#define QUERY(id, name, value) \
    (clGetDeviceInfo(id, name, sizeof(value), &(value), NULL) == CL_SUCCESS)

static bool describe(cl_device_id id, struct found_device *found)
{
    char name[1024], driver[1024], version[1024];
    cl_device_type type;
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
    snprintf(info.name, sizeof info.name, "%.127s", name);
    snprintf(info.driver, sizeof info.driver, "%.127s", driver);
    info.is_gpu = !(type & CL_DEVICE_TYPE_CPU);
    info.max_group_size = (uint32_t)group_size;
    if (strstr(version, "CUDA") && QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, major) &&
        QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, minor))
        info.ptx_arch = 10 * major + minor;
    *found = (struct found_device){.id = id, .info = info, .is_pocl = strcasestr(version, "pocl")};
    return true;
}

/* Both of its versions are written as words, a space, and then MAJOR.MINOR. */
static bool is_below_1_2(cl_device_id id, cl_device_info which)
{
    char version[1024];
    if (!QUERY(id, which, version))
        return true;
    const char *number = version + strcspn(version, "0123456789");
    return strverscmp(number, "1.2") < 0;
}

/* What the kernels need and the device lacks, or NULL. */
static const char *find_lack(cl_device_id id)
{
    char extensions[1 << 14];
    cl_device_fp_config doubles;
    cl_bool has_compiler, is_little_endian;
    if (is_below_1_2(id, CL_DEVICE_VERSION) || is_below_1_2(id, CL_DEVICE_OPENCL_C_VERSION))
        return "OpenCL 1.2";
    if (!QUERY(id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles) || !doubles)
        return "float64";
    if (!QUERY(id, CL_DEVICE_EXTENSIONS, extensions) ||
        !strstr(extensions, "cl_khr_int64_base_atomics") ||
        !strstr(extensions, "cl_khr_int64_extended_atomics"))
        return "64-bit atomics";
    if (!QUERY(id, CL_DEVICE_COMPILER_AVAILABLE, has_compiler) || !has_compiler)
        return "a compiler";
    if (!QUERY(id, CL_DEVICE_ENDIAN_LITTLE, is_little_endian) || !is_little_endian)
        return "little-endian numbers";
    return NULL;
}

/* The driver needs some of a GPU's memory, and the rest of the machine much of a CPU's. */
static uint64_t usable_memory(const struct device_info *info, uint64_t cap)
{
    return cap ? MIN(cap, info->memory) : info->memory / 16 * (info->is_gpu ? 15 : 8);
}

/* Every process must number the devices alike, whatever order the loader found them in. */
static void insert_in_order(struct census *census, const struct found_device *found)
{
    struct found_device *list = census->devices;
    size_t at = census->count++;
    for (; at > 0 && strcmp(list[at - 1].info.name, found->info.name) > 0; at--)
        list[at] = list[at - 1];
    list[at] = *found;
}

static void examine(cl_device_id id, uint64_t memory_cap, struct census *census)
{
    struct found_device found;
    cl_uint vendor;
    if (!describe(id, &found)) {
        unused_note(&census->unused, "an OpenCL device", "its driver fails to describe it");
        return;
    }
    if (found.info.is_gpu && census->gpu_count < DEVICE_MAX_COUNT &&
        QUERY(id, CL_DEVICE_VENDOR_ID, vendor))
        census->gpu_vendors[census->gpu_count++] = vendor;

    const char *lack = find_lack(id);
    found.info.usable_memory = usable_memory(&found.info, memory_cap);
    if (lack)
        unused_note(&census->unused, found.info.name,
                    "the kernels need %s, which it lacks under driver %s", lack, found.info.driver);
    else if (census->count == DEVICE_MAX_COUNT)
        unused_note(&census->unused, found.info.name, "clerkd takes %d devices at most",
                    DEVICE_MAX_COUNT);
    else
        insert_in_order(census, &found);
}

void census_take(const struct device_options *options, struct census *census)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count;
    *census = (struct census){0};
    opencl_load_drivers(options->cache_path);
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    for (cl_uint p = 0; p < MIN(platform_count, MAX_PLATFORMS); p++) {
        cl_device_id ids[DEVICE_MAX_COUNT];
        cl_uint id_count;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, DEVICE_MAX_COUNT, ids, &id_count) !=
            CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < MIN(id_count, DEVICE_MAX_COUNT); d++)
            examine(ids[d], options->memory_cap, census);
    }
}

uint32_t device_list(const struct device_options *options,
                     struct device_info infos[DEVICE_MAX_COUNT], struct unused_devices *unused)
{
    struct census census;
    census_take(options, &census);
    for (uint32_t i = 0; i < census.count; i++)
        infos[i] = census.devices[i].info;
    *unused = census.unused;
    hardware_note_hidden(census.gpu_vendors, census.gpu_count, unused);
    return census.count;
}
