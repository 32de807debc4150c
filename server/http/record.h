/* A job's record, as JSON. Its request and its result may be long, so large_text.c has those. */
#pragma once

#include "queue/queue.h"
#include "store/records.h"

/* The members that come before those two, and the ones after them. */
void record_print_head(struct bytes *out, struct queue *queue, const struct record *record);
void record_print_tail(struct bytes *out, const struct record *record);
