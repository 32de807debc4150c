/*
 * Carries items through two stages, on several threads. One thread, the owner, loads each item into
 * a slot. Items are then prepared, in any order; the owner accepts them, in order; and each lane
 * consumes the accepted ones, in order. A slot is free again once every lane has passed it.
 *
 * The owner works too whenever it would wait, so that a conveyor runs even with no other thread.
 */
#pragma once

#include <stddef.h>

#include "base/parallel.h"

enum {
    CONVEYOR_MAX_SLOTS = 2 + 3 * PARALLEL_MAX_THREADS,
    CONVEYOR_MAX_LANES = 32,
};

struct conveyor_plan {
    void *context;
    size_t lanes; /* at least 1 */
    unsigned most_helpers;
    void (*prepare)(void *context, size_t slot);
    bool (*consume)(void *context, size_t slot, size_t lane, struct error *error);
};

enum conveyor_turn {
    CONVEYOR_LOAD,  /* fill the slot, and call conveyor_load */
    CONVEYOR_JUDGE, /* the slot is prepared: call conveyor_accept or conveyor_rewind */
    CONVEYOR_EMPTY, /* all is consumed, and there is nothing to load */
    CONVEYOR_FAILED,
};

struct conveyor *conveyor_open(const struct conveyor_plan *plan, struct error *error);
/* Waits until the owner has something to do. */
enum conveyor_turn conveyor_wait(struct conveyor *conveyor, bool has_more, size_t *slot,
                                 struct error *error);
void conveyor_load(struct conveyor *conveyor);
void conveyor_accept(struct conveyor *conveyor);
/* Drops what was not accepted, and waits until the rest is consumed. Slots keep their contents. */
bool conveyor_rewind(struct conveyor *conveyor, struct error *error);
/* Drops whatever is left. `conveyor` may be NULL. */
void conveyor_close(struct conveyor *conveyor);
