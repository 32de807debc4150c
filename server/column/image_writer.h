/* Puts a column's image together, in memory until it outgrows that, and hashes it on the way. */
#pragma once

#include "base/bytes.h"
#include "column/column.h"
#include "column/hash.h"

/* Start from {.folder = ...}. Without a folder the image stays in memory. */
struct image_writer {
    struct column_folder *folder;
    bool skips_sync;
    struct bytes pending; /* not yet hashed or written */
    struct bytes hashes;

    /* Once there is a file. */
    uint64_t file;
    int fd;
    XXH3_state_t *block_hash;
    uint64_t written, sent_to_disk;
};

bool image_writer_append(struct image_writer *writer, const void *data, size_t length,
                         struct error *error);
/* Pads to a multiple of 8 bytes. */
bool image_writer_pad(struct image_writer *writer, struct error *error);
/* Adds the hashes and syncs. `column->info` gains its file and checksum. */
bool image_writer_finish(struct image_writer *writer, struct column *column, struct error *error);
/* Removes the file too, unless the writer has finished. */
void image_writer_free(struct image_writer *writer);
