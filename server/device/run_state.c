/* What a run keeps track of: its host memory, its clock, and whether it should go on. */
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "device/internal.h"

struct host_block {
    struct host_block *next;
    alignas(max_align_t) char data[];
};

static void *push_block(struct run *run, struct host_block **list, size_t count, size_t size)
{
    size_t bytes;
    if (!run_ok(run))
        return NULL;
    bool huge = __builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2;
    struct host_block *block = huge ? NULL : calloc(1, sizeof *block + bytes);
    if (!block) {
        error_memory(&run->error);
        return NULL;
    }
    block->next = *list;
    *list = block;
    return block->data;
}

static void free_blocks(struct host_block **list)
{
    while (*list) {
        struct host_block *block = *list;
        *list = block->next;
        free(block);
    }
}

void *run_host_alloc(struct run *run, size_t count, size_t size)
{
    return push_block(run, &run->state->host_blocks, count, size);
}

void *run_transit_copy(struct run *run, const void *data, size_t bytes)
{
    void *copy = push_block(run, &run->state->in_transit, bytes, 1);
    return copy ? memcpy(copy, data, bytes) : NULL;
}

void run_free_host_memory(struct run *run)
{
    free_blocks(&run->state->host_blocks);
}

bool run_drain(struct run *run)
{
    if (run->state->outlet)
        return run_ok(run); /* what is enqueued now is another task's */
    cl_int status = clFinish(run->device->queue);
    if (status == CL_SUCCESS)
        free_blocks(&run->state->in_transit);
    else
        run->device->lost = true;
    return run_ok(run) && opencl_check(status, "finish the device's work", &run->error);
}

bool run_add_elapsed(struct run *run, cl_event first, cl_event last, double *total_ms)
{
    cl_ulong start = 0, end = 0;
    cl_int status =
        clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    if (status == CL_SUCCESS)
        status = clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    *total_ms += end > start ? (double)(end - start) / 1e6 : 0;
    return opencl_check(status, "read the device's clock", &run->error);
}

void run_pause_clock(struct run *run)
{
    struct run_state *state = run->state;
    if (!state->first)
        return;
    if (run_drain(run))
        run_add_elapsed(run, state->first, state->last ? state->last : state->first,
                        &run->timings.compute);
    clReleaseEvent(state->first);
    if (state->last)
        clReleaseEvent(state->last);
    state->first = state->last = NULL;
}

void run_count_as_upload(struct run *run, double compute)
{
    run_pause_clock(run);
    run->timings.upload += run->timings.compute - compute;
    run->timings.compute = compute;
}

bool run_heed_stop(struct run *run)
{
    enum error_code stop = run->turn->stop;
    if (stop && run_ok(run))
        error_fill(&run->error, stop, "", "%s",
                   stop == ERROR_CANCELLED ? "the front gave the job up"
                                           : "a job ahead of it needed the device's memory");
    return run_ok(run);
}
