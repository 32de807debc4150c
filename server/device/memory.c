/*
 * Device memory. Allocating takes longer than most kernels, so buffers are kept after use: as
 * spares for the next request of their size, or as resident or parked arrays. When room runs out,
 * spares go first, then resident arrays, then parked ones; of each, what has been idle longest.
 * After that a task waits for the younger ones to give theirs back.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "device/internal.h"
#include "device/resident.h"

enum {
    MAX_IDLE_BUFFERS = 512
};
/* File numbers, the other keys, have neither. */
#define UNNAMED_BIT (UINT64_C(1) << 63)
#define PRESENT_BIT (UINT64_C(1) << 62)
#define DECODED_BIT (UINT64_C(1) << 61)

struct hold {
    struct hold *next;
    struct buffer *buffer;
};

static void destroy(struct device *device, struct buffer **link)
{
    struct buffer *buffer = *link;
    *link = buffer->next;
    device->memory_used -= buffer->capacity;
    clReleaseMemObject(buffer->handle);
    free(buffer);
}

enum worth {
    WORTH_SPARE,
    WORTH_RESIDENT,
    WORTH_PARKED
};

static enum worth worth_of(const struct buffer *buffer)
{
    return buffer->parking ? WORTH_PARKED : buffer->key ? WORTH_RESIDENT : WORTH_SPARE;
}

static bool goes_before(const struct buffer *a, const struct buffer *b)
{
    return worth_of(a) != worth_of(b) ? worth_of(a) < worth_of(b) : a->last_used < b->last_used;
}

static bool can_evict(const struct run *run, const struct buffer *buffer)
{
    return buffer->users == 0 && (!buffer->parking || buffer->parking->owner == run->turn);
}

/* A parked buffer only becomes a spare, for the next call to destroy. */
static bool evict_one(struct run *run)
{
    struct buffer **victim = NULL;
    for (struct buffer **link = &run->device->buffers; *link; link = &(*link)->next) {
        if (can_evict(run, *link) && (!victim || goes_before(*link, *victim)))
            victim = link;
    }
    if (!victim)
        return false;
    struct parking *parking = (*victim)->parking;
    if (parking)
        return parking->vacate(parking, run);
    destroy(run->device, victim);
    return true;
}

static bool make_some_room(struct run *run)
{
    if (evict_one(run))
        return true;
    if (!run_drain(run))
        return false;
    run_pause_clock(run);
    return turn_await_juniors(run->turn) && run_heed_stop(run);
}

/* Sizes too small to matter are rounded up, so that varying batches reuse the same buffers. */
static uint64_t capacity_for(const struct device *device, uint64_t bytes)
{
    if (bytes <= 128)
        return 128;
    bool trifling = bytes <= device->memory_limit / 4096;
    return trifling ? UINT64_C(1) << bit_length(bytes - 1) : round_up(bytes, 128);
}

/* Drivers allocate lazily; migrating makes a failure surface here, and not in some kernel. */
static cl_int create_handle(struct device *device, uint64_t capacity, cl_mem *handle)
{
    cl_int status;
    *handle = clCreateBuffer(device->context, CL_MEM_READ_WRITE, capacity, NULL, &status);
    if (status != CL_SUCCESS)
        return status;
    status = clEnqueueMigrateMemObjects(device->queue, 1, handle,
                                        CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    if (status != CL_SUCCESS)
        clReleaseMemObject(*handle);
    return status;
}

static bool check_fit(struct run *run, uint64_t bytes)
{
    uint64_t limit = run->device->memory_limit, left = run_memory_left(run);
    if (bytes > left)
        return error_set(&run->error, ERROR_DEVICE_MEMORY,
                         "the job needs at least %" PRIu64 " bytes of device memory and there are "
                         "%" PRIu64 "; raise --device-memory or split the input",
                         limit - left + bytes, limit);
    if (bytes > run->info->largest_buffer)
        return error_set(&run->error, ERROR_DEVICE_MEMORY,
                         "the job needs %" PRIu64 " bytes in one buffer and the device allows "
                         "%" PRIu64 "; split the input",
                         bytes, run->info->largest_buffer);
    return true;
}

static struct buffer *create(struct run *run, uint64_t capacity)
{
    struct device *device = run->device;
    while (device->memory_used + capacity > device->memory_limit && check_fit(run, capacity) &&
           make_some_room(run))
        continue;

    cl_mem handle = NULL;
    cl_int status = CL_SUCCESS;
    while (run_ok(run) && (status = create_handle(device, capacity, &handle)) != CL_SUCCESS &&
           make_some_room(run))
        continue;
    if (!run_ok(run) || !opencl_check(status, "allocate a buffer", &run->error))
        return NULL;
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        clReleaseMemObject(handle);
        error_memory(&run->error);
        return NULL;
    }
    *buffer = (struct buffer){.next = device->buffers, .handle = handle, .capacity = capacity};
    device->buffers = buffer;
    device->memory_used += capacity;
    return buffer;
}

struct buffer *run_hold(struct run *run, struct buffer *buffer)
{
    if (!buffer || !run_ok(run))
        return NULL;
    struct hold *hold = malloc(sizeof *hold);
    if (!hold) {
        error_memory(&run->error);
        return NULL;
    }
    *hold = (struct hold){run->state->holds, buffer};
    run->state->holds = hold;
    buffer->users++;
    return buffer;
}

uint64_t run_memory_left(const struct run *run)
{
    struct device *device = run->device;
    uint64_t left = device->memory_limit, arrival = run->turn->arrival, count = ++device->ticks;
    for (const struct run *each = device->runs; each; each = each->state->next) {
        const struct hold *hold = each->turn->arrival <= arrival ? each->state->holds : NULL;
        for (; hold; hold = hold->next)
            hold->buffer->last_counted = count;
    }
    for (const struct buffer *buffer = device->buffers; buffer; buffer = buffer->next) {
        if (buffer->last_counted == count ||
            (buffer->parking && buffer->parking->owner->arrival < arrival))
            left -= MIN(left, buffer->capacity);
    }
    return left;
}

struct buffer *run_alloc(struct run *run, uint64_t bytes)
{
    if (!run_ok(run))
        return NULL;
    uint64_t capacity = capacity_for(run->device, bytes);
    for (struct buffer *buffer = run->device->buffers; buffer; buffer = buffer->next) {
        if (buffer->users == 0 && worth_of(buffer) == WORTH_SPARE && buffer->capacity == capacity)
            return run_hold(run, buffer);
    }
    return check_fit(run, MAX(bytes, capacity)) ? run_hold(run, create(run, capacity)) : NULL;
}

void run_release(struct run *run, struct buffer *buffer)
{
    for (struct hold **link = &run->state->holds; *link; link = &(*link)->next) {
        struct hold *hold = *link;
        if (hold->buffer == buffer) {
            buffer->users--;
            buffer->last_used = ++run->device->ticks;
            *link = hold->next;
            free(hold);
            return;
        }
    }
}

static bool hoards(const struct device *device)
{
    uint64_t idle = 0, spare_bytes = 0;
    for (const struct buffer *buffer = device->buffers; buffer; buffer = buffer->next) {
        if (buffer->users > 0 || buffer->parking)
            continue;
        idle++;
        spare_bytes += buffer->key ? 0 : buffer->capacity;
    }
    return idle > MAX_IDLE_BUFFERS || spare_bytes > device->memory_limit / 4;
}

void memory_release_holds(struct run *run)
{
    while (run->state->holds)
        run_release(run, run->state->holds->buffer);
    while (hoards(run->device))
        evict_one(run);
}

static struct buffer *find(const struct device *device, uint64_t key)
{
    struct buffer *buffer = device->buffers;
    while (buffer && buffer->key != key)
        buffer = buffer->next;
    return buffer;
}

struct buffer *resident_find(struct run *run, uint64_t key)
{
    return run_hold(run, find(run->device, key));
}

static void change_key(struct device *device, uint64_t key, uint64_t new_key)
{
    struct buffer *buffer = key ? find(device, key) : NULL;
    if (buffer)
        buffer->key = new_key;
}

void resident_keep(struct run *run, struct buffer *buffer, uint64_t key, struct resident_note note)
{
    if (!run_ok(run))
        return;
    change_key(run->device, key, 0);
    buffer->key = key;
    buffer->note = note;
}

struct buffer *resident_claim(struct run *run, struct buffer *buffer, uint64_t bytes)
{
    if (!run_ok(run))
        return NULL;
    if (worth_of(buffer) == WORTH_SPARE && buffer->capacity == capacity_for(run->device, bytes))
        return run_hold(run, buffer);
    if (bytes > run_memory_left(run) / 2)
        return NULL;

    struct buffer *copy = run_alloc(run, bytes);
    if (!copy) {
        run_forgive_shortage(run);
        return NULL;
    }
    cl_int status = clEnqueueCopyBuffer(run->device->queue, buffer->handle, copy->handle, 0, 0,
                                        bytes, 0, NULL, NULL);
    return opencl_check(status, "copy a buffer", &run->error) ? copy : NULL;
}

uint64_t resident_keep_unnamed(struct run *run, struct buffer *buffer)
{
    buffer->note = (struct resident_note){0};
    return buffer->key = UNNAMED_BIT | ++run->device->ticks;
}

uint64_t resident_present_key(uint64_t key)
{
    return key ? key | PRESENT_BIT : 0;
}

uint64_t resident_decoded_key(uint64_t key, uint32_t variety)
{
    return XXH3_64bits_withSeed(&key, sizeof key, variety) % DECODED_BIT | DECODED_BIT;
}

void resident_rename(struct device *device, uint64_t key, uint64_t new_key)
{
    change_key(device, key, new_key);
    change_key(device, resident_present_key(key), resident_present_key(new_key));
}

struct resident_note *resident_note(struct buffer *buffer)
{
    return &buffer->note;
}

uint64_t resident_capacity(const struct buffer *buffer)
{
    return buffer->capacity;
}

void resident_park(struct run *run, struct buffer *buffer, struct parking *parking)
{
    parking->owner = run->turn;
    buffer->parking = parking;
}

void resident_unpark(struct buffer *buffer)
{
    buffer->parking = NULL;
}
