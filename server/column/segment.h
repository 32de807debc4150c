/* What series.c, which reads a series' rows, shares with series_words.c, which unites its words. */
#pragma once

#include <pthread.h>

#include "column/scratch.h"
#include "column/series.h"
#include "column/united_words.h"

struct segment {
    const struct column *column;
    uint64_t first, end;     /* its rows in the prefix */
    uint32_t *codes;         /* for text: its stretch of the united words' codes */
    struct dictionary words; /* its own, once they have been checked */
};

/* Something of every row, worked out a stretch at a time when it is first asked for. */
struct lazy_rows {
    struct scratch contents;
    bool *is_ready; /* by stretch */
};

struct series {
    struct column *columns;
    struct united_words *united; /* once they have been */
    pthread_mutex_t lock;        /* guards the lazy rows */
    struct lazy_rows elements, validity;
    size_t count;
    struct segment segments[];
};

static inline bool series_is_damaged(struct error *error)
{
    return error_set(error, ERROR_DAMAGED_ARRAY,
                     "the segments of an appended array do not fit together; run `clerkd check`");
}

static inline const struct segment *segment_at(const struct series *series, uint64_t row)
{
    size_t low = 0, high = series->count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (series->segments[middle].end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return &series->segments[low];
}

/* Gives a joined column of text its dictionary, unless it has that. */
bool series_unite_words(const struct column *column, struct error *error);
/* The same, which also makes its description exact. */
bool series_describe_text(struct column *column, bool remembers, struct error *error);
