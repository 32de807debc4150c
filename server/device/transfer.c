#include "device/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/internal.h"

/* Below this, the driver's own staging is as quick as ours. */
#define DIRECT_BYTES (256 * KIB)

static cl_command_queue queue_of(const struct run *run)
{
    return run->state->outlet ? run->state->outlet->queue : run->device->queue;
}

static bool create_staging(const struct run *run, struct staging *staging, struct error *error)
{
    cl_int status;
    cl_mem handle =
        clCreateBuffer(run->device->context, CL_MEM_ALLOC_HOST_PTR, STAGING_BYTES, NULL, &status);
    if (!opencl_check(status, "allocate pinned memory", error))
        return false;
    void *memory = clEnqueueMapBuffer(queue_of(run), handle, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                      STAGING_BYTES, 0, NULL, NULL, &status);
    if (!opencl_check(status, "map pinned memory", error)) {
        clReleaseMemObject(handle);
        return false;
    }
    *staging = (struct staging){handle, memory, NULL};
    return true;
}

/* Makes the piece safe for the host to touch. */
static bool await_staging(const struct run *run, struct staging *staging, struct error *error)
{
    if (!staging->handle)
        return create_staging(run, staging, error);
    if (!staging->transfer)
        return true;
    cl_int status = clWaitForEvents(1, &staging->transfer);
    clReleaseEvent(staging->transfer);
    staging->transfer = NULL;
    return opencl_check(status, "finish a transfer", error);
}

struct sending {
    const struct run *run;
    cl_mem target;
    uint64_t offset, bytes;
    transfer_source *source;
    void *context;
    unsigned turns[PARALLEL_MAX_THREADS];
};

static bool send_piece(void *context, size_t index, unsigned thread, struct error *error)
{
    struct sending *sending = context;
    struct device *device = sending->run->device;
    struct staging *staging = &device->staging[thread][sending->turns[thread]++ % 2];
    uint64_t start = index * STAGING_BYTES;
    size_t bytes = MIN(STAGING_BYTES, sending->bytes - start);
    if (!await_staging(sending->run, staging, error) ||
        !sending->source(sending->context, start, bytes, staging->memory, error))
        return false;
    cl_int status =
        clEnqueueWriteBuffer(device->queue, sending->target, CL_FALSE, sending->offset + start,
                             bytes, staging->memory, 0, NULL, &staging->transfer);
    return opencl_check(status, "write to the device", error) &&
           opencl_check(clFlush(device->queue), "start a transfer", error);
}

bool transfer_send(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes,
                   transfer_source *source, void *context)
{
    if (!run_ok(run) || !run_drain(run))
        return false;
    double started = clock_ms();
    struct sending sending = {run, buffer->handle, offset, bytes, source, context, {0}};
    parallel_for(divide_up(bytes, STAGING_BYTES), send_piece, &sending, &run->error);
    run_drain(run);
    run->timings.upload += clock_ms() - started;
    return run_ok(run);
}

static bool request_piece(struct run *run, struct staging *staging, struct buffer *buffer,
                          uint64_t offset, size_t bytes)
{
    if (!await_staging(run, staging, &run->error))
        return false;
    cl_int status = clEnqueueReadBuffer(queue_of(run), buffer->handle, CL_FALSE, offset, bytes,
                                        staging->memory, 0, NULL, &staging->transfer);
    return opencl_check(status, "read from the device", &run->error) &&
           opencl_check(clFlush(queue_of(run)), "start a transfer", &run->error);
}

static bool receive_directly(struct run *run, struct buffer *buffer, uint64_t offset,
                             uint64_t bytes, transfer_sink *sink, void *context)
{
    void *piece = malloc(MAX(bytes, 1));
    if (!piece)
        return error_memory(&run->error);
    if (run_read(run, buffer, offset, bytes, piece))
        sink(context, piece, bytes, &run->error);
    free(piece);
    return run_ok(run);
}

bool transfer_receive(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes,
                      transfer_sink *sink, void *context)
{
    if (run_ok(run) && bytes <= DIRECT_BYTES)
        return receive_directly(run, buffer, offset, bytes, sink, context);
    run_pause_clock(run);
    if (!run_ok(run) || !run_drain(run))
        return false;
    double started = clock_ms();
    struct staging *pair = run->state->outlet ? run->state->outlet->pair : run->device->staging[0];
    uint64_t pieces = divide_up(bytes, STAGING_BYTES);
    /* Piece i travels while the sink takes piece i - 1. */
    for (uint64_t i = 0; i <= pieces && run_ok(run); i++) {
        uint64_t start = i * STAGING_BYTES;
        struct staging *arrived = &pair[(i + 1) % 2];
        if (i < pieces)
            request_piece(run, &pair[i % 2], buffer, offset + start,
                          MIN(STAGING_BYTES, bytes - start));
        if (i > 0 && run_ok(run) && await_staging(run, arrived, &run->error))
            sink(context, arrived->memory, MIN(start, bytes) - (start - STAGING_BYTES),
                 &run->error);
    }
    run->timings.download += clock_ms() - started;
    return run_ok(run);
}

static bool copy_from_host(void *context, uint64_t offset, size_t bytes, void *piece,
                           struct error *error)
{
    (void)error;
    memcpy(piece, (const char *)context + offset, bytes);
    return true;
}

static bool copy_to_host(void *context, const void *piece, size_t bytes, struct error *error)
{
    (void)error;
    char **next = context;
    *next = mempcpy(*next, piece, bytes);
    return true;
}

bool run_write(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes,
               const void *data)
{
    if (!run_ok(run) || bytes == 0)
        return run_ok(run);
    if (bytes > DIRECT_BYTES)
        return transfer_send(run, buffer, offset, bytes, copy_from_host, (void *)data);
    double started = clock_ms();
    const void *copy = run_transit_copy(run, data, bytes); /* spares a wait for the device */
    if (!copy)
        return false;
    cl_int status = clEnqueueWriteBuffer(run->device->queue, buffer->handle, CL_FALSE, offset,
                                         bytes, copy, 0, NULL, NULL);
    run->timings.upload += clock_ms() - started;
    return opencl_check(status, "write to the device", &run->error);
}

struct buffer *run_upload(struct run *run, const void *data, uint64_t bytes)
{
    struct buffer *buffer = run_alloc(run, bytes);
    return run_write(run, buffer, 0, bytes, data) ? buffer : NULL;
}

static bool is_any_writing(const struct device *device)
{
    for (size_t i = 0; i < OUTLETS; i++) {
        if (device->outlets[i].is_taken)
            return true;
    }
    return false;
}

bool run_read(struct run *run, struct buffer *buffer, uint64_t offset, uint64_t bytes, void *data)
{
    if (!run_ok(run) || bytes == 0)
        return run_ok(run);
    if (bytes > DIRECT_BYTES)
        return transfer_receive(run, buffer, offset, bytes, copy_to_host, &data);
    /* NVIDIA's driver keeps other threads out while a read waits for a kernel. */
    if (!run->state->outlet && is_any_writing(run->device) && !run_drain(run))
        return false;
    cl_event event;
    cl_int status = clEnqueueReadBuffer(queue_of(run), buffer->handle, CL_TRUE, offset, bytes, data,
                                        0, NULL, &event);
    if (!opencl_check(status, "read from the device", &run->error))
        return false;
    run_add_elapsed(run, event, event, &run->timings.download);
    clReleaseEvent(event);
    return run_ok(run);
}
