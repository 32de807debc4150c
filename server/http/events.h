/* The feeds of /events, and the journal that feeds them. */
#pragma once

#include "store/jobs.h"

struct events;

struct events *events_start(struct error *error);
/* Ends every feed, now and from now on. */
void events_end_all(struct events *events);
/* Call once the feeds have gone. */
void events_free(struct events *events);

/* From the writer's thread. Its cost does not depend on the feeds. */
void events_note(struct events *events, const struct job_change *changes, size_t count);
size_t events_count(struct events *events);
