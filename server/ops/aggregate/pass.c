/* The host's half of kernels/aggregate/pass.cl. */
#include <stdio.h>
#include <string.h>

#include "ops/aggregate/groups.h"

enum {
    GROUP_SIZE = 256,
    GROUPS_PER_UNIT = 12,
    SHORTEST_STRETCH = 8192, /* so that a front is worth its clearing */
    MOST_COPY_BITS = 5,      /* a place for each lane of a warp */
    CELL_COST = 10,
    LOOK_UP_COST = 60,
    SORTED_PLACES = 256, /* rows in order are done with each group before the next */
};

#define GPU_FRONT_BYTES (32 * KIB)
#define CPU_FRONT_BYTES (32 * MIB)

struct term {
    enum cell_op op;
    uint32_t cell;
    char text[400];
};

static const struct term *terms_of(const struct pass *pass, size_t *count)
{
    *count = pass->terms.length / sizeof(struct term);
    return (const struct term *)pass->terms.data;
}

uint32_t pass_term(struct pass *pass, enum cell_op op, const char *format, ...)
{
    struct term term = {.op = op, .cell = pass->cell_count};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(term.text, sizeof term.text, format, arguments);
    va_end(arguments);

    size_t count;
    const struct term *others = terms_of(pass, &count);
    for (size_t i = 0; i < count; i++)
        if (others[i].op == op && strcmp(others[i].text, term.text) == 0)
            term.cell = others[i].cell;
    if (term.cell == pass->cell_count) {
        bytes_append(&pass->terms, &term, sizeof term);
        pass->cell_count += op == CELL_WIDE ? 2 : 1;
    }
    return (pass->first_cell + term.cell) | pass->flags | CELL_EXISTS |
           (op == CELL_WIDE ? CELL_IS_WIDE : 0);
}

unsigned pass_cost(const struct pass *pass)
{
    return CELL_COST * pass->cell_count;
}

/* As table_join does, in aggregate/cells.cl. */
void pass_join_tables(const struct pass *pass, uint64_t *table, const uint64_t *other,
                      uint64_t entries)
{
    size_t count;
    const struct term *terms = terms_of(pass, &count);
    for (uint64_t entry = 0; entry < entries * pass->cell_count; entry += pass->cell_count) {
        for (const struct term *term = terms; term < terms + count; term++) {
            uint64_t at = entry + term->cell;
            table[at] = term->op == CELL_MAX ? MAX(table[at], other[at]) : table[at] + other[at];
            if (term->op == CELL_WIDE)
                table[at + 1] += other[at + 1] + (table[at] < other[at]);
        }
    }
}

static uint64_t power_of_two_within(uint64_t number)
{
    return UINT64_C(1) << (bit_length(MAX(number, 1)) - 1);
}

static uint64_t gpu_places(const struct run *run, const struct pass *pass)
{
    uint64_t place_bytes = pass->cell_count * sizeof(uint64_t) + sizeof(uint32_t);
    return power_of_two_within(MIN(GPU_FRONT_BYTES, run->info->local_memory) / place_bytes);
}

static void write_row(struct bytes *out, const struct groups *groups)
{
    const struct aggregation *aggregation = groups->aggregation;
    const struct key_packing *packing = &groups->packing;
    bytes_printf(out, "#define WHERE %s\n#define SLOT_RULE %d\n#define KEY_WORDS %zu\n",
                 aggregation->formulas.list[0] ? "holds(VALUE_0)" : "true", groups->slot_rule,
                 MAX(packing->word_count, 1));
    bytes_puts(out, "#define EACH_DIGIT(X)");
    for (size_t i = 0; i < packing->digit_count; i++) {
        const struct key_digit *digit = &packing->digits[i];
        enum dtype dtype = expression_result(aggregation->formulas.list[1 + digit->key]).dtype;
        bytes_printf(out, " X(%zu, %zu, %zu, %u, %d)", i, digit->word, 1 + digit->key,
                     element_type(dtype), digit->part);
    }
    bytes_puts(out, "\n#define EACH_ARGUMENT(X)");
    for (size_t first = 1 + aggregation->key_count, n = first; n < aggregation->formulas.count; n++)
        bytes_printf(out, " X(%zu, %zu)", n - first, n);
    bytes_putc(out, '\n');
}

static void write_terms(struct bytes *out, const struct pass *pass)
{
    static const char *const op_names[] = {"ADD", "WIDE", "MAX"};
    size_t count;
    const struct term *terms = terms_of(pass, &count);
    bytes_printf(out, "#define TARGET %s\n#define FIRST_CELL %u\n#define CELLS %u\n", pass->target,
                 pass->first_cell, pass->cell_count);
    bytes_puts(out, "#define EACH_CELL(X)");
    for (size_t i = 0; i < count; i++)
        bytes_printf(out, " X(%s, %u)", op_names[terms[i].op], terms[i].cell);
    bytes_puts(out, "\n#define TERMS");
    for (size_t i = 0; i < count; i++)
        bytes_printf(out, " terms->of[%u] = %s;", terms[i].cell, terms[i].text);
    bytes_putc(out, '\n');
}

static void build(struct run *run, const struct groups *groups, struct pass *pass, uint64_t entries)
{
    struct bytes source = {0};
    if (!run_ok(run) || !bytes_check(&pass->terms, &run->error))
        return;
    write_row(&source, groups);
    write_terms(&source, pass);
    bool holds_all =
        run->gpu_shape && groups->slot_rule == SLOT_IS_KEY && entries <= gpu_places(run, pass);
    bytes_printf(&source, "#define GROUP_SIZE %d\n#define PLACES %u\n#define FRONT_HOLDS_ALL %d\n",
                 GROUP_SIZE, (unsigned)gpu_places(run, pass), holds_all);
    pass->program = row_program_build(run, groups->feed, groups->aggregation->formulas,
                                      "aggregate/pass.cl", &source);
    bytes_free(&source);
}

/* Settles the size of the fronts. A CPU's are in a buffer. */
static struct buffer *make_fronts(struct run *run, struct groups *groups, const struct pass *pass,
                                  uint64_t entries)
{
    struct pass_settings *settings = &groups->settings;
    if (run->gpu_shape) {
        uint64_t copies = power_of_two_within(gpu_places(run, pass) / entries);
        settings->copy_bits = MIN(bit_length(copies) - 1, MOST_COPY_BITS);
        return NULL;
    }
    uint64_t units = run->info->units, place_bytes = (1 + pass->cell_count) * sizeof(uint64_t);
    uint64_t room = MIN(run_memory_left(run) / 8, run->info->largest_buffer) / units;
    uint64_t wanted = 2 * MIN(entries, groups->feed->rows / units + 1) - 1;
    if (groups->slot_rule == SLOT_BY_SORT)
        wanted = MIN(wanted, SORTED_PLACES);
    settings->places = power_of_two_within(MIN(wanted, MIN(room, CPU_FRONT_BYTES) / place_bytes));
    return run_alloc(run, units * (settings->places + FRONT_GAP) * place_bytes);
}

enum {
    ARGUMENT_OFFSET,
    ARGUMENT_FIRST,
    ARGUMENT_END,
    ARGUMENT_STRETCH,
};

static void go_through(struct run *run, const struct groups *groups, const struct pass *pass,
                       const struct feeding *feeding, struct argument *own, size_t own_count)
{
    unsigned cost = pass_cost(pass) + (groups->slot_rule == SLOT_IS_KEY ? 0 : LOOK_UP_COST);
    uint64_t start = feeding->start, rows = feeding->end - start;
    uint64_t step = formulas_quick_rows(run, groups->aggregation->formulas, cost);
    uint64_t workers = (uint64_t)run->info->units * (run->gpu_shape ? GROUPS_PER_UNIT : 1);
    step = round_up(divide_up(rows, divide_up(rows, step)), GROUP_SIZE);
    for (uint64_t first = 0; first < rows; first += step) {
        uint64_t count = MIN(step, rows - first);
        uint64_t stretch = MAX(round_up(divide_up(count, workers), GROUP_SIZE), SHORTEST_STRETCH);
        if (first > 0 && !run_checkpoint(run, (double)first / (double)rows))
            return;
        own[ARGUMENT_OFFSET] = arg_u64(feeding->offset);
        own[ARGUMENT_FIRST] = arg_u64(start + first);
        own[ARGUMENT_END] = arg_u64(start + first + count);
        own[ARGUMENT_STRETCH] = arg_u64(stretch);
        row_program_launch(run, &pass->program, &feeding->slice, "pass", divide_up(count, stretch),
                           run->gpu_shape ? GROUP_SIZE : 1, own, own_count);
    }
}

bool pass_run(struct run *run, struct groups *groups, struct pass *pass, struct pass_tables tables,
              struct faults *faults)
{
    if (!pass->program.program)
        build(run, groups, pass, tables.entries);
    struct buffer *fronts = make_fronts(run, groups, pass, tables.entries);
    groups->settings.target_width = tables.width;
    struct buffer *settings = run_upload(run, &groups->settings, sizeof groups->settings);
    struct argument own[] = {
        [ARGUMENT_STRETCH + 1] = arg_buffer(settings),
        arg_buffer(groups->table),
        arg_buffer(groups->numbers),
        arg_buffer(tables.targets),
        arg_buffer(tables.extra),
        arg_buffer(groups->sorted.order.buffer),
        arg_buffer(groups->sorted.slots),
        arg_buffer(fronts),
    };

    struct feeding feeding;
    *faults = (struct faults){0};
    feed_begin_part(run, &feeding, groups->feed, pass->rows_before,
                    groups->feed->rows - pass->rows_after);
    while (!faults->is_full && feed_next(run, &feeding)) {
        go_through(run, groups, pass, &feeding, own, COUNT_OF(own));
        row_program_check(run, &pass->program, faults);
    }
    feed_stop(run, &feeding);
    if (faults->is_full)
        run_fill(run, pass->program.faults, 0, sizeof *faults, 0);
    run_release(run, settings);
    run_release(run, fronts);
    return run_ok(run);
}

struct device_column pass_pack_word(struct run *run, const struct groups *groups, struct pass *pass,
                                    size_t word)
{
    if (!pass->program.program)
        build(run, groups, pass, UINT64_MAX);
    uint64_t rows = groups->feed->rows;
    uint64_t step = formulas_quick_rows(run, groups->aggregation->formulas, 0);
    struct device_column words = key_packing_alloc(run, &groups->packing, word, rows);
    struct buffer *settings = run_upload(run, &groups->settings, sizeof groups->settings);
    for (uint64_t first = 0; first < rows && run_checkpoint(run, 0); first += step) {
        uint64_t count = MIN(step, rows - first);
        struct argument own[] = {arg_u64(first),
                                 arg_u64(first + count),
                                 arg_u64(SHORTEST_STRETCH),
                                 arg_buffer(settings),
                                 arg_u32(word),
                                 arg_buffer(words.buffer),
                                 arg_u32(dtype_size(words.info.dtype))};
        row_program_launch(run, &pass->program, groups->feed, "pack_word",
                           divide_up(count, SHORTEST_STRETCH), run->gpu_shape ? GROUP_SIZE : 1, own,
                           COUNT_OF(own));
    }
    run_release(run, settings);
    return words;
}

void pass_free(struct run *run, struct pass *pass)
{
    row_program_release(run, &pass->program);
    bytes_free(&pass->terms);
}
