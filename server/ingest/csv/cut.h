/* Cuts the text into pieces that most likely end with a row, without reading their cells. */
#pragma once

#include "ingest/import.h"

/* Start from {0}. It can be used again. */
struct text_cut {
    struct spool copy; /* in memory */
    size_t start;      /* of the piece, which ends where the copy does */
    size_t length;     /* 0 at the end of the text, or if a line is too long */
    bool is_last;
};

/* Half a megabyte, unless CLERKD_CSV_BLOCK says otherwise. */
size_t cut_usual_bytes(void);
/* Copies about so many bytes from `offset`, which is between rows. */
bool cut_take(struct text_cut *cut, struct import *import, bool quotes, uint64_t offset,
              size_t bytes);
