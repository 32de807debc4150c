/*
 * Areas, the queries that search them, and the findings that they add up to. Findings come out the
 * same however a job is cut up, but for the order of the pairs, which results.c settles.
 */
#include <string.h>

#include "kinds/pair_match/match.h"

struct area match_whole_area(const struct match *match)
{
    return (struct area){0, match->rows->info.rows, 0, match->columns->info.rows,
                         match->rows == match->columns};
}

uint64_t area_pairs(const struct match *match, struct area area)
{
    uint64_t pairs = (uint64_t)area.rows * (area.columns - area.same);
    return area.same && match->goal != GOAL_NEAREST ? pairs / 2 : pairs;
}

struct query query_make(const struct match *match, struct area area, uint64_t capacity)
{
    return (struct query){
        .capacity = capacity,
        .goal = match->goal,
        .least = match->least,
        .most = match->most,
        .rows = area.rows,
        .columns = area.columns,
        .same = area.same,
        .row_shift = bit_length(match->most) + bit_length(area.columns),
        .column_shift = bit_length(match->most),
    };
}

uint64_t query_found_bytes(const struct query *query)
{
    uint64_t nodes = (uint64_t)query->rows + (query->same ? 0 : query->columns);
    uint64_t words[] = {
        [GOAL_COUNT] = 1,
        [GOAL_HISTOGRAM] = query->most + 1,
        [GOAL_PAIRS] = 1 + query->capacity,
        [GOAL_GROUPS] = divide_up(nodes, 2),
        [GOAL_NEAREST] = query->rows,
    };
    return words[query->goal] * sizeof(uint64_t);
}

static uint64_t *counts_of(struct bytes *findings)
{
    return (uint64_t *)findings->data;
}

bool findings_begin(const struct match *match, struct bytes *findings, struct error *error)
{
    uint32_t rows = match->rows->info.rows;
    struct query query = query_make(match, match_whole_area(match), 0);
    size_t length = query_found_bytes(&query);
    char *start = bytes_reserve(findings, length);
    if (!bytes_check(findings, error))
        return false;
    memset(start, 0, length);
    bytes_resize(findings, length);
    for (uint32_t row = 0; match->goal == GOAL_GROUPS && row < rows; row++)
        ((uint32_t *)start)[row] = row;
    return true;
}

uint32_t findings_group(struct bytes *findings, uint32_t row)
{
    uint32_t *parents = (uint32_t *)findings->data;
    while (parents[row] != row)
        row = parents[row] = parents[parents[row]];
    return row;
}

void findings_link(struct bytes *findings, uint32_t a, uint32_t b)
{
    a = findings_group(findings, a);
    b = findings_group(findings, b);
    ((uint32_t *)findings->data)[MAX(a, b)] = MIN(a, b);
}

/* Counts more pairs. False once they are too many to list. */
static bool count_pairs(const struct match *match, struct bytes *findings, uint64_t count)
{
    if ((*counts_of(findings) += count) <= match->max_pairs)
        return true;
    bytes_resize(findings, sizeof(uint64_t));
    return false;
}

static bool add_pairs(const struct match *match, struct bytes *findings, struct area area,
                      const uint64_t *found, struct error *error)
{
    if (!count_pairs(match, findings, found[0]))
        return true;
    struct query query = query_make(match, area, 0);
    struct pair *pairs = (struct pair *)bytes_reserve(findings, found[0] * sizeof *pairs);
    if (!bytes_check(findings, error))
        return false;
    for (uint64_t n = 0; n < found[0]; n++) {
        uint64_t key = found[1 + n], rest = key & ((UINT64_C(1) << query.row_shift) - 1);
        pairs[n] = (struct pair){area.first_row + (key >> query.row_shift),
                                 area.first_column + (rest >> query.column_shift),
                                 rest & ((1U << query.column_shift) - 1)};
    }
    bytes_resize(findings, findings->length + found[0] * sizeof *pairs);
    return true;
}

/* Only batches come this way, with all of a job's codes; see collect_groups for the rest. */
static void add_forest(struct bytes *findings, struct area area, const uint32_t *drops)
{
    for (uint32_t row = 0; row < area.rows; row++)
        findings_link(findings, row, row - drops[row]);
}

static void add_nearest(struct bytes *findings, struct area area, const uint64_t *found)
{
    uint64_t *best = counts_of(findings) + area.first_row;
    for (uint32_t row = 0; row < area.rows; row++) {
        if (found[row])
            best[row] = MAX(best[row], found[row] - area.first_column);
    }
}

void findings_add_histogram(const struct match *match, struct bytes *findings,
                            const uint64_t *histogram, uint32_t length)
{
    for (uint32_t distance = match->least; distance < MIN(length, match->most + 1); distance++)
        counts_of(findings)[match->goal == GOAL_HISTOGRAM ? distance : 0] += histogram[distance];
}

bool findings_add(const struct match *match, struct bytes *findings, struct area area,
                  const void *found, struct error *error)
{
    if (match->goal == GOAL_PAIRS)
        return add_pairs(match, findings, area, found, error);
    if (match->goal == GOAL_COUNT)
        *counts_of(findings) += *(const uint64_t *)found;
    else if (match->goal == GOAL_HISTOGRAM)
        findings_add_histogram(match, findings, found, match->bits + 1);
    else if (match->goal == GOAL_GROUPS)
        add_forest(findings, area, found);
    else
        add_nearest(findings, area, found);
    return true;
}

/* A row's part in the findings, as a pair. False if it has none. */
static bool pair_of_row(const struct match *match, const struct bytes *findings, uint32_t row,
                        struct pair *pair)
{
    if (match->goal == GOAL_GROUPS) {
        *pair = (struct pair){row, ((const uint32_t *)findings->data)[row], 0};
        return pair->j != row;
    }
    uint64_t best = ((const uint64_t *)findings->data)[row];
    *pair = (struct pair){row, (uint32_t)~best, ~best >> 32};
    return best != 0;
}

bool findings_pack(const struct match *match, const struct bytes *findings, struct bytes *partial,
                   struct error *error)
{
    if (match->goal <= GOAL_PAIRS)
        bytes_append(partial, findings->data, findings->length);
    for (uint32_t row = 0; match->goal > GOAL_PAIRS && row < match->rows->info.rows; row++) {
        struct pair pair;
        if (pair_of_row(match, findings, row, &pair))
            bytes_append(partial, &pair, sizeof pair);
    }
    return bytes_check(partial, error);
}

bool findings_merge(const struct match *match, struct bytes *findings, struct partial more,
                    struct error *error)
{
    if (match->goal < GOAL_PAIRS)
        return findings_add(match, findings, match_whole_area(match), more.data, error);
    if (match->goal == GOAL_PAIRS) {
        const uint64_t *count = more.data;
        if (count_pairs(match, findings, *count))
            bytes_append(findings, count + 1, more.length - sizeof *count);
        return bytes_check(findings, error);
    }
    for (size_t n = 0; n < more.length / sizeof(struct pair); n++) {
        struct pair pair = ((const struct pair *)more.data)[n];
        if (match->goal == GOAL_GROUPS)
            findings_link(findings, pair.i, pair.j);
        else
            counts_of(findings)[pair.i] = ~((uint64_t)pair.distance << 32 | pair.j);
    }
    return true;
}
