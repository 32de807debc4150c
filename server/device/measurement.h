/*
 * What a kind has measured of a program's speed. It is kept with the program, in memory and on
 * disk, so another device, driver or version of the kernels is measured anew.
 */
#pragma once

#include "device/run.h"

/* False if there is none of this size. */
bool measurement_load(struct run *run, struct program *program, void *data, size_t size);
void measurement_save(struct run *run, struct program *program, const void *data, size_t size);
