/* What the files of device/ share. Nothing outside this folder sees OpenCL. */
#pragma once

#include <CL/cl.h>

#include "base/bytes.h"
#include "base/parallel.h"
#include "device/resident.h"

#define STAGING_BYTES (4 * MIB)

enum {
    OUTLETS = 4
};

/* A piece of pinned memory, and the transfer that last used it. */
struct staging {
    cl_mem handle;
    void *memory;
    cl_event transfer;
};

/* A way for outputs to leave the device while another task computes on it. */
struct outlet {
    cl_command_queue queue;
    struct staging pair[2];
    bool is_taken;
};

struct compiler {
    unsigned builds;
    pthread_mutex_t lock; /* guards the rest; taken before the turns' */
    pthread_cond_t asked;
    struct build_request *requests;
    struct program *programs;
};

/* Whatever changes in it, and has no lock of its own, belongs to the task whose turn it is. */
struct device {
    const struct device_options *options;
    struct device_info info;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    bool gpu_shape, forward_progress;
    bool lost; /* the driver failed in a way that only a new process mends */

    int cache_folder;   /* -1 if it could not be made */
    bool driver_caches; /* built programs, so that we need not */
    struct compiler compiler;

    struct turns turns;
    struct run *runs; /* that are open */
    struct outlet outlets[OUTLETS];

    uint64_t memory_limit;
    _Atomic uint64_t memory_used;
    struct buffer *buffers;
    struct staging staging[PARALLEL_MAX_THREADS][2];
    uint64_t ticks; /* orders uses, for eviction */
};

/* With users it is held by runs. Without, it is parked, resident if it has a key, or spare. */
struct buffer {
    struct buffer *next;
    cl_mem handle;
    uint64_t capacity;
    uint64_t key;
    struct resident_note note;
    struct parking *parking;
    uint64_t last_used, last_counted;
    unsigned users;
};

struct run_state {
    struct run *next;
    struct outlet *outlet; /* while it has left the device */
    struct hold *holds;
    struct program_hold *programs;
    struct host_block *host_blocks;
    struct host_block *in_transit; /* copies of small writes that the device has yet to read */
    cl_event first, last;          /* of the compute time that is not yet counted */
};

struct found_device {
    cl_device_id id;
    struct device_info info;
    bool is_pocl;
};

/* What the drivers offer. */
struct census {
    uint32_t count;
    struct found_device devices[DEVICE_MAX_COUNT]; /* those that can run the kernels, in order */
    struct unused_devices unused;                  /* and the others */
    uint32_t gpu_count;
    uint32_t gpu_vendors[DEVICE_MAX_COUNT]; /* of the GPUs among both */
};

void census_take(const struct device_options *options, struct census *census);

bool opencl_check(cl_int status, const char *action, struct error *error);
/* Has the loader look for drivers, NVIDIA's unregistered one included. */
void opencl_load_drivers(const char *scratch_path);

/* Waits for everything enqueued. */
bool run_drain(struct run *run);
/* Fails the run if its task has been told to stop. Returns run_ok. */
bool run_heed_stop(struct run *run);
void run_step_aside(struct run *run, enum turn_wait reason);
void run_free_host_memory(struct run *run);
void *run_transit_copy(struct run *run, const void *data, size_t bytes);
/* Adds the time between the start of one finished command and the end of another to `total_ms`. */
bool run_add_elapsed(struct run *run, cl_event first, cl_event last, double *total_ms);

void memory_release_holds(struct run *run);
cl_kernel program_kernel(struct run *run, struct program *program, const char *name);
void program_release_all(struct run *run);
bool compiler_start(struct device *device, struct error *error);

/* Built programs and their measurements. It is only a cache: its failures are not errors. */
int disk_cache_open(const struct device_options *options);
/* Makes the folder again if it has been deleted. PoCL builds nothing without it. */
void disk_cache_restore(struct device *device);
bool disk_cache_read(struct device *device, const char *name, struct bytes *contents);
void disk_cache_write(struct device *device, const char *name, const void *data, size_t size);
void cache_trim(const char *folder, uint64_t most_programs);
