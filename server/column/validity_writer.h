/* Notes which rows of a column have a value. It costs nothing until one is missing. */
#pragma once

#include "column/image_writer.h"
#include "column/spool.h"

/* Start from {.words.folder = ...}. */
struct validity_writer {
    struct spool words; /* whole ones, of 64 rows */
    uint64_t rows, last_word;
};

/* Notes that `count` rows from `first` are missing, and that those since the last call are not. */
bool validity_writer_skip(struct validity_writer *writer, uint64_t first, uint64_t count,
                          struct error *error);
/* Appends the bits of a column of so many rows to its image. */
bool validity_writer_finish(struct validity_writer *writer, uint64_t rows,
                            struct image_writer *image, struct error *error);
