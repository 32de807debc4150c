/*
 * Cuts work into slices of some tens of milliseconds on a device of unknown speed: the first is
 * small, and each later one is sized by how long the last one took.
 */
#pragma once

#include "device/run.h"

struct pace {
    uint64_t step; /* units of work for the next slice */
    uint64_t least, most;
    double started;
};

/* Steps stay between `least`, which should about fill the device, and `most`. */
struct pace pace_begin(uint64_t least, uint64_t most);
/* run_checkpoint after a slice of `units`, which also sizes the next one. */
bool pace_checkpoint(struct run *run, struct pace *pace, uint64_t units, double progress);
