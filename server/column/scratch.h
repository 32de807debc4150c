/*
 * An array of any size in bounded memory. A small one is on the heap. A large one is a mapping of a
 * nameless file that is never synced, whose pages the system can take back.
 */
#pragma once

#include "column/column.h"

#define SCRATCH_HEAP_BYTES (64 * MIB)

/* Start from {.folder = ...}. */
struct scratch {
    struct column_folder *folder;
    void *data;
    uint64_t bytes;
    uint64_t used; /* bytes, since its pages were last let go */
    bool has_file;
    int fd;
};

/* Adds zeros until it has `bytes`. `data` may move. */
bool scratch_grow(struct scratch *scratch, uint64_t bytes, struct error *error);
/* Notes that some bytes were read or written. Now and then, a file's pages leave the process. */
void scratch_note_use(struct scratch *scratch, uint64_t bytes);
/* Leaves it empty, and ready for use again. */
void scratch_clear(struct scratch *scratch);
