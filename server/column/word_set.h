/* Distinct words, numbered in the order that they were first seen. Start from {0}. */
#pragma once

#include "base/bytes.h"
#include "column/dictionary.h"

struct word_set {
    bool is_sparse; /* spends more memory on its first words, to find them sooner */
    uint32_t count;
    struct bytes starts, text;
    struct word_slot *slots;
    size_t slot_count, room; /* so many words fit those slots */
    uint64_t seeds[2];
};

bool word_set_add(struct word_set *set, const char *word, size_t length, uint32_t *number,
                  struct error *error);
/* Quicker than one at a time. */
bool word_set_add_all(struct word_set *set, const struct dictionary *words, uint32_t *numbers,
                      struct error *error);
/* For a set that is not empty. A word that it lacks gets UINT32_MAX. */
void word_set_find_all(const struct word_set *set, const struct dictionary *words,
                       uint32_t *numbers);
/* Forgets the words, and keeps their room. */
void word_set_clear(struct word_set *set);
/* The words by number, which unlike a true dictionary's are in no order. Valid until an add. */
struct dictionary word_set_words(const struct word_set *set);
/* Roughly the most memory that it takes, until it has been sorted. */
uint64_t word_set_bytes(const struct word_set *set);
/* Fills `numbers` with every word's, ordered by the words' bytes. No word may be added after. */
bool word_set_sort(struct word_set *set, uint32_t *numbers, struct error *error);
void word_set_free(struct word_set *set);
