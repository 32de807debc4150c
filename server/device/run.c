/* A run from its beginning to its end: its turns on the device, and the commands that it gives. */
#include <stdlib.h>

#include "base/clock.h"
#include "device/internal.h"

bool run_begin(struct run *run, struct device *device, struct turn *turn)
{
    *run = (struct run){
        .info = &device->info,
        .gpu_shape = device->gpu_shape,
        .forward_progress = device->forward_progress,
        .stage = {0, 1},
        .device = device,
        .turn = turn,
        .state = calloc(1, sizeof *run->state),
    };
    if (!run->state)
        return error_memory(&run->error);
    run->state->next = device->runs;
    device->runs = run;
    return true;
}

bool run_end(struct run *run)
{
    if (!run->state)
        return false;
    run_drain(run);
    run_pause_clock(run);
    memory_release_holds(run);
    program_release_all(run);
    run_free_host_memory(run);
    struct run **link = &run->device->runs;
    while (*link != run)
        link = &(*link)->state->next;
    *link = run->state->next;
    free(run->state);
    run->state = NULL;
    return run_ok(run);
}

bool run_checkpoint(struct run *run, double progress)
{
    struct turn *turn = run->turn;
    run->yielded_ms = 0;
    if (!run_drain(run))
        return false;
    turn->progress = run->stage.from + (run->stage.to - run->stage.from) * progress;
    turn->report(turn);
    if (!run->state->outlet && turn_should_yield(turn)) {
        double started = clock_ms();
        run_pause_clock(run);
        turn_yield(turn);
        run->yielded_ms = clock_ms() - started;
    }
    return run_heed_stop(run);
}

void run_step_aside(struct run *run, enum turn_wait reason)
{
    run_drain(run);
    run_pause_clock(run);
    turn_step_aside(run->turn, reason, run_memory_left(run) < run->device->memory_limit / 4 * 3);
}

/* A driver that has no second queue to give leaves the task on the device. */
void run_leave_device(struct run *run)
{
    struct device *device = run->device;
    struct outlet *outlet = device->outlets;
    while (outlet < device->outlets + OUTLETS && outlet->is_taken)
        outlet++;
    if (outlet == device->outlets + OUTLETS || !run_ok(run))
        return;
    if (!outlet->queue)
        outlet->queue =
            clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, NULL);
    if (!outlet->queue)
        return;
    outlet->is_taken = true;
    run_step_aside(run, WAIT_DISK);
    run->state->outlet = outlet;
}

void run_return_to_device(struct run *run)
{
    struct outlet *outlet = run->state->outlet;
    if (!outlet)
        return;
    cl_int status = clFinish(outlet->queue);
    turn_recall(run->turn);
    turn_step_back(run->turn);
    run->device->lost |= status != CL_SUCCESS;
    run->state->outlet = NULL;
    outlet->is_taken = false;
}

/* Notes a command that counts as compute time. */
static bool enqueued(struct run *run, cl_int status, const cl_event *event, const char *action)
{
    struct run_state *state = run->state;
    if (!opencl_check(status, action, &run->error))
        return false;
    if (state->last)
        clReleaseEvent(state->last);
    *(state->first ? &state->last : &state->first) = *event;
    return true;
}

bool run_fill(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes, uint8_t byte)
{
    if (!run_ok(run) || bytes == 0)
        return run_ok(run);
    cl_event event;
    uint32_t pattern = byte * 0x01010101U;
    size_t width = (offset | bytes) % sizeof pattern ? 1 : sizeof pattern;
    cl_int status = clEnqueueFillBuffer(run->device->queue, buffer->handle, &pattern, width, offset,
                                        bytes, 0, NULL, &event);
    return enqueued(run, status, &event, "clear a buffer");
}

bool run_copy(struct run *run, struct buffer *to, uint64_t to_offset, struct buffer *from,
              uint64_t from_offset, uint64_t bytes)
{
    if (!run_ok(run) || bytes == 0)
        return run_ok(run);
    cl_event event;
    cl_int status = clEnqueueCopyBuffer(run->device->queue, from->handle, to->handle, from_offset,
                                        to_offset, bytes, 0, NULL, &event);
    return enqueued(run, status, &event, "copy a buffer");
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, const struct argument *argument)
{
    if (argument->size > 0)
        return clSetKernelArg(kernel, index, argument->size, &argument->value);
    return clSetKernelArg(kernel, index, sizeof(cl_mem),
                          argument->buffer ? &argument->buffer->handle : NULL);
}

bool run_launch_with(struct run *run, struct program *program, const char *kernel, uint64_t groups,
                     size_t group_size, const struct argument *arguments, size_t count)
{
    if (!run_ok(run) || groups == 0)
        return run_ok(run);
    cl_kernel handle = program_kernel(run, program, kernel);
    if (!handle)
        return false;
    for (cl_uint i = 0; i < count; i++) {
        if (!opencl_check(set_argument(handle, i, &arguments[i]), "set it", &run->error))
            return error_wrap(&run->error, "argument %u of %s", i, kernel);
    }
    cl_event event;
    size_t items = groups * group_size;
    cl_int status = clEnqueueNDRangeKernel(run->device->queue, handle, 1, NULL, &items, &group_size,
                                           0, NULL, &event);
    return enqueued(run, status, &event, "launch it") || error_wrap(&run->error, "%s", kernel);
}
