/* Arrays that stay on the device between jobs, until their room is needed. A key is never 0. */
#pragma once

#include "device/run.h"

/* The array's buffer, held until the run ends, or NULL. */
struct buffer *resident_find(struct run *run, uint64_t key);
/* Keeps a buffer of this run, which is filled and will not change. */
void resident_keep(struct run *run, struct buffer *buffer, uint64_t key);

/*
 * For an array whose key is not yet known: copies it if there is room, outside the compute time,
 * and returns a ticket or 0. Redeeming a ticket with key 0 discards the copy.
 */
uint64_t resident_copy(struct run *run, struct buffer *from, uint64_t offset, uint64_t bytes);
void resident_redeem(struct device *device, uint64_t ticket, uint64_t key);
