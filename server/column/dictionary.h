/* The distinct words of a text column, ordered by their bytes. A word's index is its code. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct dictionary {
    uint32_t count;
    const uint64_t *starts; /* count + 1 offsets into `text` */
    const char *text;
};

static inline const char *dictionary_word(const struct dictionary *dictionary, uint32_t code,
                                          size_t *length)
{
    *length = dictionary->starts[code + 1] - dictionary->starts[code];
    return dictionary->text + dictionary->starts[code];
}

/* As memcmp, with a prefix before any longer word. */
int dictionary_compare(const char *a, size_t a_length, const char *b, size_t b_length);

bool dictionary_find(const struct dictionary *dictionary, const char *word, size_t length,
                     uint32_t *code);

/*
 * Makes the union of two dictionaries, to be freed with dictionary_free, and notes each old
 * code's new one in `a_codes` and `b_codes`.
 */
bool dictionary_merge(const struct dictionary *a, const struct dictionary *b,
                      struct dictionary *merged, uint32_t *a_codes, uint32_t *b_codes,
                      struct error *error);
/*
 * Makes a dictionary, to be freed likewise, of the words whose entry in `codes` is not 0, and
 * changes those entries to the new codes.
 */
bool dictionary_select(const struct dictionary *all, uint32_t *codes, struct dictionary *selected,
                       struct error *error);
void dictionary_free(struct dictionary *merged);

/*
 * Bounds on how some words are spelled, from which a kind can tell, say, that all are numerals of
 * one length. Without words, all of it is 0.
 */
struct spelling {
    uint64_t shortest, longest; /* in bytes */
    uint64_t alphabet[2];       /* a bit for each ASCII character; all others count as DEL */
};

/* Of the words whose codes are listed; of the first `count` if `codes` is NULL. */
struct spelling dictionary_spelling(const struct dictionary *dictionary, const uint32_t *codes,
                                    uint32_t count);
bool spelling_has_only(const struct spelling *spelling, const char *characters);
