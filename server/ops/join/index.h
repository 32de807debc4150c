/*
 * The operators of a join: this index finds each row's group, pairs.h makes pairs of rows from
 * those, and take.h columns from the pairs.
 *
 * An index is built on one table's keys. A group is its rows with equal keys, and goes by the
 * number of one of them; which one may vary from run to run. Keys are packed into 64-bit words, as
 * tightly as their bounds allow. If few words are possible, each has its own slot in a direct
 * table. Otherwise they are hashed.
 *
 * Keys that are looked up may have other types and units, and match where the values are equal.
 * Text is compared by its codes. A missing key has no group.
 */
#pragma once

#include "engine/table.h"
#include "shared/join.h"

enum {
    JOIN_MAX_KEYS = 16
};

struct key_index {
    uint64_t rows; /* also a bound on the groups' numbers */
    bool is_direct;
    bool has_repeats; /* known once it is built; without any, a group is a row */

    /* Private. */
    size_t key_count;
    struct packed_key {
        struct column_info type;
        uint64_t low, span, stride;
        unsigned word;
    } keys[JOIN_MAX_KEYS];
    unsigned word_count;
    uint64_t slots, seed;
    struct buffer *table, *words;
};

/* Lays an index out, by the types, bounds and rows of its keys. */
struct key_index key_index_plan(const struct column_info *keys, size_t count);
/* What building it takes beside the keys. */
uint64_t key_index_bytes(const struct key_index *index);
/* What a look-up takes for each row, beside the keys. */
uint64_t key_index_row_bytes(const struct key_index *index);
/* Waits for the device. */
bool key_index_build(struct run *run, struct key_index *index, const struct device_table *keys);
/* Each row's group, or JOIN_NONE, as a uint32. */
struct device_column key_index_find(struct run *run, const struct key_index *index,
                                    const struct device_table *keys);

/* How many of a date's or a timestamp's units make a day; 1 for other types. */
int64_t join_units_in_day(const struct column_info *type);
