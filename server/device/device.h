/*
 * OpenCL devices: finding them, and keeping one open with its programs and memory.
 *
 * census.c asks the drivers, which opencl.c loads, for the devices that can run the kernels, and
 * hardware.c explains the GPUs that no driver offers. device.c opens one. All work on it is a run
 * (run.h) of some task, in its turn (turns.h), with buffers from memory.c, which transfer.c fills
 * and reads. compiler.c has build.c make programs, and program.c keeps them; they and their
 * measurement.c last from one process to the next in disk_cache.c, which cache_trim.c bounds.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum {
    DEVICE_MAX_COUNT = 32
};

struct device_info {
    char name[128];
    char driver[128];
    bool is_gpu;
    uint64_t memory;         /* bytes in all */
    uint64_t usable_memory;  /* bytes that jobs may take */
    uint64_t largest_buffer; /* bytes in one buffer */
    uint64_t local_memory;   /* bytes for one work-group */
    uint32_t units;          /* multiprocessors, or cores */
    uint32_t max_group_size;
    uint32_t ptx_arch; /* NVIDIA's compute capability, as 90 for 9.0; else 0 */
};

struct device_options {
    uint32_t index;      /* in device_list's order */
    uint64_t memory_cap; /* 0 for the device's own */
    bool force_gpu_shape;
    uint32_t build_patience_s; /* a build that takes longer ends the process */
    const char *cache_path;    /* a folder for built programs */
    uint64_t cached_programs;  /* the most that it keeps */
    bool prebuilds;
};

struct device;

/* Devices that are present and do no work, with the reasons. */
struct unused_devices {
    uint32_t count;
    struct unused_device {
        char name[128];
        char reason[256];
    } devices[DEVICE_MAX_COUNT];
};

/* Does nothing once the list is full. */
void unused_note(struct unused_devices *unused, const char *name, const char *format, ...)
    PRINTF_LIKE(3);

/* Both load the drivers, so the front calls neither. The first returns how many it has listed. */
uint32_t device_list(const struct device_options *options,
                     struct device_info infos[DEVICE_MAX_COUNT], struct unused_devices *unused);
/* It, and the options, stay until the process ends. See struct turns for the `witness`. */
struct device *device_open(const struct device_options *options, _Atomic uint64_t *witness,
                           struct error *error);

struct turns *device_turns(struct device *device);
const struct device_info *device_describe(const struct device *device);
uint64_t device_memory_used(const struct device *device);
/* True once the driver has failed in a way that only a new process mends. */
bool device_is_lost(const struct device *device);

/* Whether `spec` (auto, all, gpu, cpu, or part of a name) admits the device. */
bool device_matches(const struct device_info *info, const char *spec);

static inline const char *device_type_name(const struct device_info *info)
{
    return info->is_gpu ? "gpu" : "cpu";
}
