/*
 * Sends growing files to the disk as they are written. A disk's flush takes along all that it has
 * been sent, so a commit waits for that too; hence they are also synced every few megabytes.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Call it after each write. `sent` starts at 0, and the file still needs its final sync. */
bool write_back_advance(int fd, uint64_t *sent, uint64_t written, struct error *error);
