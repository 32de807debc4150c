/*
 * A column that was appended to is the first rows of a series of segments, each a column of its own
 * type and dictionary. Joined, it reads like any other, and is described just as one upload of the
 * same rows would be.
 */
#pragma once

#include "column/column.h"

/* When the words of a series of text are united, which takes long. */
enum series_words {
    WORDS_NOW,
    WORDS_REMEMBERED, /* now, unless this process has them from last time */
    /*
     * For one who may read text by its segments. The first read of the whole must be one thread's,
     * and the info's count, bounds and order of words stay rough.
     */
    WORDS_WHEN_READ,
};

/*
 * Takes over `segments`, which are open and on the heap, whatever the outcome. The last may have
 * more rows than the prefix. Rows that are asked for across segments may need scratch in `folder`.
 */
bool series_join(struct column *column, const struct column_info *prefix, struct column *segments,
                 size_t count, enum series_words words, struct column_folder *folder,
                 struct error *error);
/* For a caller that fails before it has them all. */
void series_close_segments(struct column *segments, size_t count);

/*
 * For text: fills `codes` with the column's code for each word of its first `rows` rows, in order,
 * which turns the codes of that shorter prefix into its own. It needs room for all the words.
 */
bool series_codes_since(const struct column *column, uint64_t rows, uint32_t *codes,
                        struct error *error);

/* The segment that holds a row, and where it starts. A column that is no series is its own. */
const struct column *series_segment_at(const struct column *column, uint64_t row, uint64_t *first);
/* For a series of text: that segment's own words, which are checked once. */
const struct dictionary *series_segment_words(const struct column *column, uint64_t row,
                                              struct error *error);
