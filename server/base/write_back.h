/* Sends a growing file to the disk as it is written, so that no sync has much to do at once. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Start from zeroes. */
struct write_back {
    uint64_t sent, synced;
};

/* Call it after each write, with the bytes written so far. The file still needs its final sync. */
bool write_back_advance(struct write_back *progress, int fd, uint64_t written, struct error *error);
