/*
 * A run is one use of a device, by a job or by a batch. It owns the memory that it hands out and
 * frees it at the end, and it keeps the timings.
 *
 * Errors stick. After the first failure every call does nothing, returns NULL or false, and
 * accepts NULL for its buffers and programs. So a kind enqueues a sequence of steps and checks
 * once, when it reads a result back.
 *
 * Commands execute in order. Compute time spans the first launch, clear or copy to the last, gaps
 * included: get inputs, programs and buffers first where their sizes are known.
 */
#pragma once

#include "base/dtype.h"
#include "base/util.h"
#include "device/turns.h"

struct buffer;
struct program;

struct run_timings {
    double build, upload, compute, download; /* milliseconds */
};

static inline void run_timings_add(struct run_timings *sum, const struct run_timings *more)
{
    sum->build += more->build;
    sum->upload += more->upload;
    sum->compute += more->compute;
    sum->download += more->download;
}

/* A part of a job's progress, which goes from 0 to 1 in all. */
struct stage {
    double from, to;
};

struct run {
    /* For kinds to read. */
    const struct device_info *info;
    bool gpu_shape;        /* tiles and local memory, rather than long stretches per work-item */
    bool forward_progress; /* a work-group may wait for one that started before it */
    struct error error;    /* kinds fill this to fail the run */

    struct stage stage; /* what a checkpoint's 0 and 1 stand for */

    bool skips_builds;  /* it fails, rather than wait for the compiler */
    bool lacks_program; /* and that is why it has failed */
    double yielded_ms;  /* how long others had the device at the last checkpoint */

    struct device *device;
    struct turn *turn;
    struct run_timings timings;
    struct run_state *state;
};

/* The turn must have the device. */
bool run_begin(struct run *run, struct device *device, struct turn *turn);
/* Waits for the device, completes the timings and frees everything. Returns run_ok. */
bool run_end(struct run *run);

static inline bool run_ok(const struct run *run)
{
    return run->error.code == ERROR_NONE;
}

/* For a caller that can do without the device memory it asked for. True if that was the fault. */
static inline bool run_forgive_shortage(struct run *run)
{
    if (run->error.code != ERROR_DEVICE_MEMORY)
        return false;
    run->error.code = ERROR_NONE;
    return true;
}

/*
 * A long job calls this between slices of some tens of milliseconds, with its progress from 0 to
 * 1. It waits for the device, and may let other jobs have that before it returns. False means stop:
 * the job failed, was cancelled or timed out. A worker that stays silent for long is killed.
 */
bool run_checkpoint(struct run *run, double progress);
/* Makes the next checkpoints count through a part of `whole`, which was the run's stage. */
static inline void run_enter_stage(struct run *run, struct stage whole, double from, double to)
{
    double length = whole.to - whole.from;
    run->stage = (struct stage){whole.from + length * from, whole.from + length * to};
}

/*
 * Lets other tasks have the device while this one works for the disk, unless too many are at that
 * already. Until it returns, the run may only read its buffers and pass checkpoints.
 */
void run_leave_device(struct run *run);
void run_return_to_device(struct run *run);

/* Leaves the time until the next launch out of the compute time. A kind's own gaps count. */
void run_pause_clock(struct run *run);

/* Moves the compute time since it stood at `compute`, after a pause, to the upload time. */
void run_count_as_upload(struct run *run, double compute);

/* Zeroed host memory that lasts until the run ends. */
void *run_host_alloc(struct run *run, size_t count, size_t size);

/*
 * The program in kernels/FILE, with the formatted text before it. `#include "lib/x.cl"` works,
 * once per file. GPU_SHAPE, FORWARD_PROGRESS (0 or 1) and PTX_ARCH (0 unless NVIDIA) are defined.
 * Programs are cached in memory and on disk by their text. Other jobs run while one is built.
 */
struct program *run_program(struct run *run, const char *file, const char *format, ...)
    PRINTF_LIKE(3);

/* Device memory with arbitrary contents. 0 bytes is fine. */
struct buffer *run_alloc(struct run *run, uint64_t bytes);
/* Takes a buffer once more, so that it needs one more release. Returns it. */
struct buffer *run_hold(struct run *run, struct buffer *buffer);
/* Hands a buffer back early. Commands already enqueued on it are safe. */
void run_release(struct run *run, struct buffer *buffer);
/* The bytes that this run could still allocate: all but its own, and those of older tasks. */
uint64_t run_memory_left(const struct run *run);

/* run_alloc and run_write in one. */
struct buffer *run_upload(struct run *run, const void *data, uint64_t bytes);
/* Offsets and lengths are in bytes. `data` is free again when these return. */
bool run_write(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes,
               const void *data);
bool run_read(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes, void *data);
bool run_fill(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes,
              uint8_t byte);
bool run_copy(struct run *run, struct buffer *to, uint64_t to_offset, struct buffer *from,
              uint64_t from_offset, uint64_t bytes);

struct argument {
    size_t size; /* of `value`; 0 for a buffer */
    union scalar value;
    struct buffer *buffer; /* NULL passes a null pointer */
};

#define arg_buffer(memory) ((struct argument){.buffer = (memory)})
#define arg_u32(number) ((struct argument){.size = 4, .value.u = (uint32_t)(number)})
#define arg_u64(number) ((struct argument){.size = 8, .value.u = (uint64_t)(number)})
#define arg_scalar(scalar) ((struct argument){.size = 8, .value = (scalar)})

/* Enqueues `groups` work-groups in one dimension; none is fine. */
bool run_launch_with(struct run *run, struct program *program, const char *kernel, uint64_t groups,
                     size_t group_size, const struct argument *arguments, size_t count);

#define run_launch(run, program, kernel, groups, group_size, ...)                               \
    run_launch_with(run, program, kernel, groups, group_size, (struct argument[]){__VA_ARGS__}, \
                    sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))
