/* A job's record, as JSON. */
#pragma once

#include "queue/queue.h"
#include "store/records.h"

/* Appends the record as it is stored, and returns where in `out` its result begins. */
size_t record_print(struct bytes *out, struct queue *queue, const struct record *record);
