/* The table of groups. Keys of a small span have a slot each; others are hashed, or sorted. */
#include "ops/aggregate/groups.h"

#include <inttypes.h>

#include "base/clock.h"
#include "ops/selection.h"
#include "ops/sort.h"
#include "ops/tiling.h"

enum {
    ALWAYS_DENSE = 1 << 16,
    FIRST_SLOTS = 1 << 17,
    GROWTH = 32, /* each size costs a pass, though one that stops once the table is full */
    PATIENCE = 128,
};

struct buffer *alloc_cells(struct run *run, uint64_t count)
{
    struct buffer *cells = run_alloc(run, count * sizeof(uint64_t));
    run_fill(run, cells, 0, count * sizeof(uint64_t), 0);
    return cells;
}

bool take_flag(struct run *run, struct buffer *cell)
{
    uint64_t flag = 0;
    run_read(run, cell, 0, sizeof flag, &flag);
    run_release(run, cell);
    return flag && run_ok(run);
}

/* The other half of the memory is for the rows, and then for the results. */
static uint64_t slots_that_fit(const struct run *run, uint32_t width)
{
    uint64_t bytes = MIN(run_memory_left(run) / 2, run->info->largest_buffer);
    return MIN(bytes / (width * sizeof(uint64_t)), TABLE_MAX_ROWS);
}

/* Whether a table that has been full would now get room for every key that there can be. */
static bool is_last_growth(const struct hashing *hashing, uint64_t most_keys)
{
    return hashing->slots > 0 && (uint64_t)hashing->slots * GROWTH * 4 >= most_keys;
}

struct buffer *hash_table_grow(struct run *run, struct hashing *hashing, uint64_t most_keys,
                               uint32_t width, const char *what)
{
    uint64_t before = hashing->slots, ample = 2 * MAX(most_keys, 1);
    uint64_t slots = before ? before * GROWTH : FIRST_SLOTS;
    if (slots >= ample || is_last_growth(hashing, most_keys))
        slots = ample;
    /* Where memory is short, smaller steps leave more of it for what comes after. */
    uint64_t share = run_memory_left(run) / (width * sizeof(uint64_t)) / 16;
    if (slots > 4 * share)
        slots = MIN(slots, MAX(share, 2 * before));
    slots = MIN(slots, slots_that_fit(run, width));
    if (run_ok(run) && slots <= before)
        error_fill(&run->error, ERROR_DEVICE_MEMORY, "",
                   "the %s need a table of over %" PRIu64 " bytes, which may take half the "
                   "device's memory, and there are %" PRIu64 "; raise --device-memory, or take "
                   "some keys at a time with where",
                   what, MAX(before, 1) * width * sizeof(uint64_t), run->info->usable_memory);
    *hashing = (struct hashing){
        .seed = (uint64_t)clock_wall_us(), /* so that no table of keys always collides */
        .slots = (uint32_t)slots,
        .patience = slots == ample ? UINT32_MAX : PATIENCE,
    };
    return alloc_cells(run, slots * width);
}

void groups_pack_keys(struct groups *groups)
{
    const struct aggregation *aggregation = groups->aggregation;
    struct key_packing *packing = &groups->packing;
    for (size_t i = 0; i < aggregation->key_count; i++) {
        struct variable key = expression_result(aggregation->formulas.list[1 + i]);
        key_packing_add(packing, &key, false);
    }
    for (size_t i = 0; i < packing->digit_count; i++) {
        groups->settings.lows[i] = packing->digits[i].low;
        groups->settings.radixes[i] = packing->digits[i].radix;
    }
}

static struct buffer *make_table(struct run *run, struct groups *groups, struct pass *pass)
{
    struct pass_settings *settings = &groups->settings;
    uint64_t span = key_packing_span(&groups->packing), most_keys = MIN(groups->feed->rows, span);
    if (groups->slot_rule == SLOT_BY_HASH && is_last_growth(&settings->groups, most_keys) &&
        sorted_rows_fit(run, groups, pass)) {
        groups->slot_rule = SLOT_BY_SORT;
        row_program_release(run, &pass->program);
    }
    settings->width = pass->cell_count;
    if (groups->slot_rule == SLOT_BY_HASH) {
        settings->width += groups->packing.word_count;
        return hash_table_grow(run, &settings->groups, most_keys, settings->width, "groups");
    }
    uint64_t slots = groups->slot_rule == SLOT_IS_KEY ? span : sorted_rows_make(run, groups, pass);
    settings->groups.slots = (uint32_t)slots;
    return alloc_cells(run, slots * settings->width);
}

bool groups_find(struct run *run, struct groups *groups, struct pass *pass, struct faults *faults)
{
    const struct aggregation *aggregation = groups->aggregation;
    const struct pass_settings *settings = &groups->settings;
    groups_pack_keys(groups);
    uint64_t rows = groups->feed->rows;
    uint64_t dense = MIN(MAX(2 * rows, ALWAYS_DENSE), slots_that_fit(run, pass->cell_count));
    bool is_dense = key_packing_span(&groups->packing) <= dense || aggregation->keeps_empty;
    groups->slot_rule = is_dense ? SLOT_IS_KEY : SLOT_BY_HASH;
    do {
        run_release(run, groups->table);
        groups->table = make_table(run, groups, pass);
        struct pass_tables tables = {groups->table, settings->groups.slots, settings->width};
        if (!run_ok(run) || !pass_run(run, groups, pass, tables, faults))
            return false;
    } while (faults->is_full && !aggregation->most_groups);
    return !faults->is_full;
}

static struct program *program(struct run *run)
{
    return run_program(run, "aggregate/groups.cl", TILING_FORMAT,
                       TILING_ARGUMENTS(tiling_by_row(run)));
}

static void list_slots(struct run *run, struct groups *groups)
{
    uint64_t slots = groups->count = groups->settings.groups.slots;
    if (groups->aggregation->keeps_empty)
        return;
    struct marking marking = selection_marking(run, slots);
    run_launch(run, program(run), "mark_rows", marking.groups, marking.group_size, arg_u32(slots),
               arg_u32(marking.share), arg_buffer(marking.marks), arg_buffer(groups->table),
               arg_u32(groups->settings.width));
    groups->slots = selection_list_marks(run, marking.marks, slots);
    groups->count = groups->slots.info.rows;
    if (groups->count == slots && groups->slot_rule != SLOT_BY_HASH)
        column_release(run, &groups->slots);
}

/* Puts the slots in the order of their keys, and gives the words of those. */
static void sort_slots(struct run *run, struct groups *groups, struct device_column *words)
{
    size_t word_count = groups->packing.word_count;
    uint32_t width = groups->settings.width;
    for (size_t i = 0; i < word_count; i++) {
        words[i] = key_packing_alloc(run, &groups->packing, i, groups->count);
        launch_by_row(run, program(run), "read_words", groups->count, arg_u64(groups->count),
                      arg_buffer(groups->slots.buffer), arg_buffer(groups->table), arg_u32(width),
                      arg_u32(width - word_count + i), arg_buffer(words[i].buffer),
                      arg_u32(dtype_size(words[i].info.dtype)));
    }
    struct device_column order = sort_order(run, words, word_count, false);
    column_replace(run, &groups->slots, gather_column(run, &groups->slots, &order));
    gather_in_place(run, words, word_count, &order);
    column_release(run, &order);
}

static void take_sorted_words(struct run *run, struct groups *groups, struct device_column *words)
{
    for (size_t i = 0; i < groups->packing.word_count; i++) {
        struct device_column *all = &groups->sorted.words[i];
        words[i] =
            groups->slots.buffer ? gather_column(run, all, &groups->slots) : column_hold(run, all);
        column_release(run, all);
    }
}

/* What a digit's unit is worth in its word. */
static uint64_t stride_of(const struct key_packing *packing, const struct key_digit *digit)
{
    uint64_t stride = 1;
    for (const struct key_digit *next = digit + 1;
         next < packing->digits + packing->digit_count && next->word == digit->word; next++)
        stride *= next->radix;
    return stride;
}

static struct device_column unpack_key(struct run *run, const struct groups *groups,
                                       const struct key_digit *digit,
                                       const struct device_column *words)
{
    const struct key_digit *second = digit + (digit->part == DIGIT_HIGH);
    const struct device_column *word = &words[digit->word], *low_word = &words[second->word];
    struct variable key = expression_result(groups->aggregation->formulas.list[1 + digit->key]);
    struct device_column column = column_of_variable(run, &key, groups->count);
    launch_by_row(run, program(run), "unpack_key", groups->count, arg_u64(groups->count),
                  arg_buffer(word->buffer), arg_u32(dtype_size(word->info.dtype)),
                  arg_u64(stride_of(&groups->packing, digit)), arg_u64(digit->radix),
                  arg_buffer(second != digit ? low_word->buffer : NULL),
                  arg_u32(dtype_size(low_word->info.dtype)),
                  arg_u64(stride_of(&groups->packing, second)), arg_u64(digit->low),
                  arg_u32(key.may_be_missing), arg_u32(element_type(key.dtype)),
                  arg_buffer(column.buffer), arg_buffer(column.present));
    return column;
}

bool groups_list(struct run *run, struct groups *groups, struct device_column *keys)
{
    const struct key_packing *packing = &groups->packing;
    uint64_t most = groups->aggregation->most_groups;
    list_slots(run, groups);
    if (most && groups->slot_rule == SLOT_BY_HASH && groups->count > most)
        return false;
    if (groups->count == 0)
        return run_ok(run);

    struct device_column words[PACKING_MAX_DIGITS] = {0};
    if (groups->slot_rule == SLOT_BY_HASH)
        sort_slots(run, groups, words);
    else if (groups->slot_rule == SLOT_BY_SORT)
        take_sorted_words(run, groups, words);
    else
        words[0] = column_hold(run, &groups->slots);
    for (const struct key_digit *digit = packing->digits;
         digit < packing->digits + packing->digit_count; digit++)
        if (digit->part != DIGIT_LOW)
            keys[digit->key] = unpack_key(run, groups, digit, words);
    for (size_t i = 0; i < MAX(packing->word_count, 1); i++)
        column_release(run, &words[i]);
    return run_ok(run);
}

void groups_number(struct run *run, struct groups *groups)
{
    if (groups->numbers || !groups->slots.buffer)
        return;
    groups->numbers = run_alloc(run, groups->settings.groups.slots * sizeof(uint32_t));
    launch_by_row(run, program(run), "number_groups", groups->count, arg_u64(groups->count),
                  arg_buffer(groups->slots.buffer), arg_buffer(groups->numbers));
}
