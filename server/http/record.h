/* A job's record, as JSON. */
#pragma once

#include "queue/queue.h"
#include "store/records.h"

struct record_printer {
    struct queue *queue;
    struct bytes *out;
    size_t printed, unfinished;
};

/* A record_visitor whose context is a record_printer. It puts commas between records. */
void record_print(void *context, const struct record *record);
