/*
 * Gives rows their slots. Each key column adds a digit: the distance from its lowest key where its
 * bounds are close, as those of text are, and otherwise the key's rank among the distinct ones,
 * which a hash set collects. When the digits make too many slots, the slots in use are ranked too.
 */
#include "ops/group/numbering.h"

#include <stdlib.h>

/* Two digits of this size fit in a uint32. */
#define MOST_SLOTS (UINT64_C(1) << 16)
/* On a CPU, tables that spill from the nearest caches still beat a sort. */
#define MOST_SLOTS_ON_CPU (UINT64_C(1) << 20)
#define VACANT UINT64_MAX

struct digit {
    struct buffer *source; /* the keys, or with `ranks` their uint32 places in the set */
    enum dtype dtype;
    uint64_t lowest;
    struct buffer *ranks;
    uint64_t radix;
};

struct set_member {
    uint64_t ordinal;
    uint32_t place;
};

static int compare_members(const void *a, const void *b)
{
    uint64_t x = ((const struct set_member *)a)->ordinal,
             y = ((const struct set_member *)b)->ordinal;
    return (x > y) - (x < y);
}

/* The rank of each place's key. The place after the set's last is for the highest ordinal. */
static struct buffer *rank_places(struct run *run, struct buffer *set, uint32_t capacity,
                                  uint32_t size)
{
    uint64_t *ordinals = run_host_alloc(run, capacity, sizeof *ordinals);
    uint32_t *ranks = run_host_alloc(run, capacity + 1, sizeof *ranks);
    struct set_member *members = run_host_alloc(run, size + 1, sizeof *members);
    if (!run_read(run, set, 0, capacity * sizeof *ordinals, ordinals))
        return NULL;
    for (uint32_t place = 0, count = 0; place < capacity && count < size; place++) {
        if (ordinals[place] != VACANT)
            members[count++] = (struct set_member){ordinals[place], place};
    }
    qsort(members, size, sizeof *members, compare_members);
    for (uint32_t rank = 0; rank < size; rank++)
        ranks[members[rank].place] = rank;
    ranks[capacity] = size;
    return run_upload(run, ranks, (capacity + 1) * sizeof *ranks);
}

/* Makes a column's digit its rank, unless there are too many distinct keys to be worth it. */
static bool rank_keys(struct run *run, struct program *program, uint64_t rows, struct digit *digit)
{
    uint32_t most = MIN(rows / 4, MOST_SLOTS - 1), capacity = 4U << bit_length(most), size = 0;
    uint64_t set_bytes = capacity * sizeof(uint64_t);
    struct buffer *set = run_alloc(run, set_bytes), *sampled = run_alloc(run, set_bytes);
    struct buffer *counter = run_upload(run, &size, sizeof size), *places = NULL;
    run_fill(run, set, 0, set_bytes, 0xFF);
    for (int pass = 0; pass < 2 && size <= most; pass++) {
        if (pass == 1) {
            places = run_alloc(run, rows * sizeof(uint32_t));
            run_copy(run, sampled, 0, set, 0, set_bytes);
        }
        uint64_t taken = pass ? rows : MIN(rows, capacity);
        launch_by_row(run, program, "collect_keys", taken, arg_u64(taken),
                      arg_buffer(digit->source), arg_u32(element_type(digit->dtype)), arg_u32(rows),
                      arg_buffer(set), arg_u32(capacity), arg_buffer(counter), arg_u32(most),
                      arg_buffer(sampled), arg_buffer(places));
        run_read(run, counter, 0, sizeof size, &size);
    }
    if (size <= most)
        *digit = (struct digit){places, DTYPE_UINT32, 0, rank_places(run, set, capacity, size),
                                size + 1};
    else
        run_release(run, places);
    run_release(run, counter);
    run_release(run, sampled);
    run_release(run, set);
    return size <= most && run_ok(run);
}

/* With a radix of 0 unless the key's bounds span at most `most` integers. */
static struct digit digit_by_bounds(const struct device_column *keys, uint64_t most)
{
    const struct column_info *info = &keys->info;
    uint64_t lowest = info->dtype == DTYPE_TEXT ? 0 : info->min.u;
    uint64_t span = info->dtype == DTYPE_TEXT ? info->words - 1 : info->max.u - lowest;
    bool close = !dtype_is_float(info->dtype) && span < most;
    return (struct digit){.source = keys->buffer,
                          .dtype = info->dtype,
                          .lowest = lowest,
                          .radix = close ? span + 1 : 0};
}

static bool append_digit(struct run *run, struct program *program, uint64_t rows,
                         struct digit digit, struct slots *slots)
{
    if (digit.radix == 0 && !rank_keys(run, program, rows, &digit))
        return false;
    if (!slots->of_rows)
        slots->of_rows = run_alloc(run, rows * sizeof(uint32_t));
    launch_by_row(run, program, "append_digit", rows, arg_u64(rows), arg_buffer(digit.source),
                  arg_u32(element_type(digit.dtype)), arg_u64(digit.lowest),
                  arg_buffer(digit.ranks), arg_buffer(slots->of_rows), arg_u32(digit.radix),
                  arg_u32(slots->count == 1));
    slots->count *= digit.radix;
    if (digit.ranks) {
        run_release(run, digit.ranks);
        run_release(run, digit.source);
    }
    return run_checkpoint(run, 0);
}

bool slots_number(struct run *run, const struct grouping *grouping,
                  const struct device_table *table, struct slots *slots)
{
    uint64_t most = MOST_SLOTS, rows = table_rows(table);
    if (grouping->key_count == 1 && !run->gpu_shape)
        most = MAX(most, MIN(rows, MOST_SLOTS_ON_CPU));
    *slots = (struct slots){.count = 1};
    for (size_t k = 0; k < grouping->key_count; k++) {
        struct digit digit = digit_by_bounds(&table->columns[k], most);
        if (grouping->key_count == 1 && digit.radix &&
            dtype_size(digit.dtype) == sizeof(uint32_t)) {
            *slots = (struct slots){run_hold(run, digit.source), digit.lowest, digit.radix};
            break;
        }
        struct program *program = group_keys_program(run, grouping);
        bool numbered = append_digit(run, program, rows, digit, slots);
        if (numbered && slots->count > most) {
            slots->count = 1;
            digit = (struct digit){.source = slots->of_rows, .dtype = DTYPE_UINT32};
            numbered = append_digit(run, program, rows, digit, slots);
        }
        if (!numbered) {
            run_release(run, slots->of_rows);
            return false;
        }
    }
    return run_ok(run);
}
