#include "ops/top.h"

#include "ops/selection.h"
#include "ops/sort.h"
#include "ops/tiling.h"

enum {
    FEWEST_SIFTED = 1 << 16,
    ROWS_PER_SEAT = 8, /* with fewer, too many rows would stay */
    SAMPLE_STEP = 61,  /* a prime, to miss the periods of generated tables */
    SAMPLES_PER_SEAT = 64,
};

static struct program *program(struct run *run)
{
    return run_program(run, "top.cl", TILING_FORMAT, TILING_ARGUMENTS(tiling_by_row(run)));
}

static size_t word_count(const struct top *top)
{
    return top->order.word_count + top->per.word_count;
}

uint64_t top_row_bytes(const struct top *top)
{
    /* A sort has a word and its row numbers three times over. As much again is for what is kept. */
    uint64_t pair = sizeof(uint64_t) + sizeof(uint32_t);
    return 2 * (word_count(top) * sizeof(uint64_t) + 4 * pair);
}

static void pack(struct run *run, const struct key_packing *packing,
                 const struct device_column *keys, uint64_t rows, struct device_column *words)
{
    for (size_t i = 0; i < packing->digit_count; i++) {
        const struct key_digit *digit = &packing->digits[i];
        const struct device_column *key = &keys[digit->key];
        struct device_column *word = &words[digit->word];
        bool is_first = i == 0 || digit[-1].word != digit->word;
        if (is_first)
            *word = key_packing_alloc(run, packing, digit->word, rows);
        launch_by_row(run, program(run), "append_digit", rows, arg_u64(rows),
                      arg_buffer(key->buffer), arg_buffer(key->present),
                      arg_u32(element_type(key->info.dtype)),
                      arg_u64(digit->is_descending ? UINT64_MAX : 0), arg_u32(digit->part),
                      arg_u64(digit->low), arg_u64(digit->radix), arg_u32(is_first),
                      arg_buffer(word->buffer), arg_u32(dtype_size(word->info.dtype)));
    }
}

/* The rows of a selection, or without one all, counted from `first`. */
static struct device_column number_rows(struct run *run, struct buffer *selection, uint64_t count,
                                        uint64_t first)
{
    struct device_column numbers = column_alloc(run, NULL, DTYPE_UINT32, count);
    launch_by_row(run, program(run), "number_rows", count, arg_u64(count), arg_buffer(selection),
                  arg_u32(first), arg_buffer(numbers.buffer));
    return numbers;
}

/* Keeps these of the rows, in this order, and releases the selection. */
static void keep(struct run *run, struct top *top, struct device_column selection)
{
    gather_in_place(run, top->columns, word_count(top) + 1, &selection);
    column_release(run, &selection);
}

/*
 * Each value of `per` has `limit` seats, and a row competes for one of those. No row that is behind
 * all who are seated can lead, which spares sorting most of them.
 */
static void drop_hopeless(struct run *run, struct top *top)
{
    const struct device_column *word = top->columns;
    struct device_column per = {0};
    uint64_t rows = word->info.rows, span = key_packing_span(&top->per);
    if (rows < FEWEST_SIFTED || top->limit == 0 || top->limit > rows / ROWS_PER_SEAT / span)
        return;
    if (top->per.word_count > 0)
        per = top->columns[top->order.word_count];
    uint64_t count = span * top->limit;
    uint32_t step = rows / count >= SAMPLE_STEP * SAMPLES_PER_SEAT ? SAMPLE_STEP : 1;
    struct buffer *seats = run_alloc(run, count * sizeof(uint32_t));
    struct buffer *bars = run_alloc(run, span * sizeof(uint32_t));
    run_fill(run, seats, 0, count * sizeof(uint32_t), 0xFF);
    run_fill(run, bars, 0, span * sizeof(uint32_t), 0);

#define RANKING                                                                             \
    arg_buffer(word->buffer), arg_u32(dtype_size(word->info.dtype)),                        \
        arg_u32(MAX(bit_length(top->order.sizes[0] - 1), 32) - 32), arg_buffer(per.buffer), \
        arg_u32(dtype_size(per.info.dtype))
    launch_by_row(run, program(run), "take_seats", rows / step, arg_u64(rows / step), arg_u32(step),
                  RANKING, arg_u32(top->limit), arg_buffer(seats));
    launch_by_row(run, program(run), "set_bars", count, arg_u64(count), arg_buffer(seats),
                  arg_u32(top->limit), arg_buffer(bars));
    struct marking marking = selection_marking(run, rows);
    run_launch(run, program(run), "mark_rows", marking.groups, marking.group_size, arg_u32(rows),
               arg_u32(marking.share), arg_buffer(marking.marks), RANKING, arg_buffer(bars));
#undef RANKING
    run_release(run, seats);
    run_release(run, bars);
    keep(run, top, selection_list_marks(run, marking.marks, rows));
}

/* Those of the ordered rows that are among the first `limit` with their words of `per`. */
static struct device_column limit_each(struct run *run, const struct top *top,
                                       const struct device_column *order)
{
    size_t count = top->per.word_count;
    uint64_t rows = order->info.rows;
    struct device_column words[PACKING_MAX_DIGITS] = {0}, places;
    for (size_t i = 0; i < count; i++)
        words[i] = gather_column(run, &top->columns[top->order.word_count + i], order);
    places = sort_order(run, words, count, false);

    gather_in_place(run, words, count, &places);
    struct device_column leaders = selection_of_changes(run, words, count, top->limit);
    for (size_t i = 0; i < count; i++)
        column_release(run, &words[i]);
    column_replace(run, &leaders, gather_column(run, &places, &leaders));
    column_release(run, &places);
    leaders.info.max.u = rows;
    column_replace(run, &leaders, sort_column(run, &leaders));
    column_replace(run, &leaders, gather_column(run, order, &leaders));
    return leaders;
}

/* A selection of the kept rows. */
static struct device_column find_leaders(struct run *run, struct top *top)
{
    if (top->order.word_count > 0)
        drop_hopeless(run, top);
    uint64_t rows = top->columns[0].info.rows;
    struct device_column order = top->order.word_count > 0
                                     ? sort_order(run, top->columns, top->order.word_count, false)
                                     : number_rows(run, NULL, rows, 0);
    if (top->per.word_count == 0)
        order.info.rows = MIN(rows, top->limit);
    else if (top->limit < rows)
        column_replace(run, &order, limit_each(run, top, &order));
    return order;
}

static void append(struct run *run, struct device_column *kept, struct device_column more)
{
    if (kept->buffer) {
        struct device_table a = {1, {*kept}}, b = {1, {more}};
        column_replace(run, &more, table_concatenate(run, &a, 0, &b).columns[0]);
    }
    column_replace(run, kept, more);
}

void top_feed(struct run *run, struct top *top, const struct device_column *selection,
              uint64_t first, const struct device_column *order, const struct device_column *per)
{
    uint64_t rows = selection->info.rows;
    if (rows == 0 || !run_ok(run))
        return;
    /* Equal rows keep their order, and the new ones follow them, so the sort stays stable. */
    if (top->columns[0].info.rows > top->limit)
        keep(run, top, find_leaders(run, top));

    struct device_column more[COUNT_OF(top->columns)] = {0};
    pack(run, &top->order, order, rows, more);
    pack(run, &top->per, per, rows, more + top->order.word_count);
    more[word_count(top)] = number_rows(run, selection->buffer, rows, first);
    for (size_t i = 0; i <= word_count(top); i++)
        append(run, &top->columns[i], more[i]);
}

struct device_column top_finish(struct run *run, struct top *top)
{
    if (!top->columns[0].buffer)
        return (struct device_column){0};
    struct device_column leaders = find_leaders(run, top);
    for (size_t i = 0; i < word_count(top); i++)
        column_release(run, &top->columns[i]);
    column_replace(run, &leaders, gather_column(run, &top->columns[word_count(top)], &leaders));
    column_release(run, &top->columns[word_count(top)]);
    return leaders;
}
