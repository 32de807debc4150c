/*
 * The words of a series of text, united. That takes as long as reading them all, so a worker
 * remembers the latest for each of a few series.
 */
#pragma once

#include <stdatomic.h>

#include "column/dictionary.h"

struct united_words {
    atomic_uint holders;
    uint64_t series, fingerprint; /* which tells its prefixes, and their segments, apart */
    struct dictionary dictionary;
    bool are_rows_sorted;
    uint64_t code_count;
    uint32_t codes[]; /* for each segment in turn: the dictionary's code for each of its own */
};

/* With zeros, and held by the caller. */
struct united_words *united_words_new(uint64_t code_count, struct error *error);
void united_words_release(struct united_words *words);

/* They must not change afterwards. */
void united_words_remember(struct united_words *words, uint64_t series, uint64_t fingerprint);
/* Held by the caller, or NULL. */
struct united_words *united_words_recall(uint64_t series, uint64_t fingerprint);
