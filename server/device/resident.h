/*
 * Buffers that outlast their run. A resident one is a copy of a stored array, and goes when its
 * room is needed. A parked one is the only copy of its rows: a run of the same task, that
 * needs its room, has the owner save it first, and other runs cannot have that room at all.
 */
#pragma once

#include "device/run.h"

/*
 * For a buffer that is filled and will not change: one of just these bytes that nothing else
 * keeps, held until it is released. That is the buffer itself or, if there is ample room, a copy
 * made outside the compute time. Otherwise NULL, which is no failure.
 */
struct buffer *resident_claim(struct run *run, struct buffer *buffer, uint64_t bytes);

/* What a resident buffer holds of an array that may grow. All 0 for one that was kept unnamed. */
struct resident_note {
    uint64_t rows;
    uint32_t words;
    enum dtype dtype;
    uint8_t time_digits;
};

/* The array's buffer, held until the run ends, or NULL. A key is never 0. */
struct buffer *resident_find(struct run *run, uint64_t key);
/* Keeps a buffer of this run, which is filled and will not change, in place of any before it. */
void resident_keep(struct run *run, struct buffer *buffer, uint64_t key, struct resident_note note);
/* The same under a provisional key, which it returns, for an array whose own is not yet known. */
uint64_t resident_keep_unnamed(struct run *run, struct buffer *buffer);
/* The key for the buffer that tells which of an array's rows are present. */
uint64_t resident_present_key(uint64_t key);
/* The key for its rows as one variety of decoder makes them. */
uint64_t resident_decoded_key(uint64_t key, uint32_t variety);
/* Renames both of an array's buffers. With a new key of 0, the array is forgotten. */
void resident_rename(struct device *device, uint64_t key, uint64_t new_key);

struct resident_note *resident_note(struct buffer *buffer);
uint64_t resident_capacity(const struct buffer *buffer);

struct parking {
    /* Unparks all its buffers, or fails the run. Allocates nothing on the device. */
    bool (*vacate)(struct parking *parking, struct run *run);
    const struct turn *owner;
};

void resident_park(struct run *run, struct buffer *buffer, struct parking *parking);
void resident_unpark(struct buffer *buffer);
