/* The cells that each aggregate needs, as terms of kernels/aggregate/terms.cl. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ops/aggregate/groups.h"
#include "ops/tiling.h"

enum {
    WIDEST_WINDOW = 95,
    SUM_BITS = 126, /* that a wide cell's sum may have */
};

static struct variable sum_of(struct variable values, uint64_t rows, bool stays_unsigned)
{
    enum dtype dtype = dtype_widened(values.dtype);
    if (values.dtype == DTYPE_BOOL ||
        (dtype == DTYPE_UINT64 && values.dtype != dtype && !stays_unsigned))
        dtype = DTYPE_INT64;
    struct variable sum = {.dtype = dtype, .range = range_of_dtype(dtype)};
    if (!dtype_is_float(dtype)) {
        sum.range.low = fmaxl(sum.range.low, fminl(values.range.low, 0) * rows);
        sum.range.high = fminl(sum.range.high, fmaxl(values.range.high, 0) * rows);
    }
    return sum;
}

struct variable aggregation_result(const struct aggregation *aggregation, size_t number,
                                   uint64_t rows)
{
    const struct aggregate_call *call = &aggregation->calls[number];
    if (call->op == AGGREGATE_COUNT || call->op == AGGREGATE_COUNT_DISTINCT)
        return (struct variable){.dtype = DTYPE_INT64, .range = {0, rows}};

    struct variable result =
        expression_result(aggregation_argument(aggregation, call->arguments[0]));
    bool may_have_none = result.may_be_missing || aggregation->keeps_empty;
    if (call->op == AGGREGATE_SUM)
        result = sum_of(result, rows, aggregation->sum_stays_unsigned);
    else if (aggregate_needs_numbers(call->op))
        result = (struct variable){.dtype = DTYPE_FLOAT64, .range = range_of_dtype(DTYPE_FLOAT64)};
    result.may_be_missing = may_have_none || dtype_is_float(result.dtype);
    result.has_present = may_have_none && !dtype_is_float(result.dtype);
    return result;
}

/* One of a call's arguments. */
struct operand {
    size_t number;
    struct variable values;
    uint32_t type;
    char text[32]; /* for its value in a pass */
};

static struct operand operand_of(const struct groups *groups, size_t call_number, size_t which)
{
    const struct aggregate_call *call = &groups->aggregation->calls[call_number];
    size_t own = call->arguments[which], other = call->arguments[call->arity - 1 - which];
    struct operand operand = {
        .number = own,
        .values = expression_result(aggregation_argument(groups->aggregation, own)),
    };
    operand.type = element_type(operand.values.dtype);
    snprintf(operand.text, sizeof operand.text, "a%zu", own);
    if (other != own &&
        expression_result(aggregation_argument(groups->aggregation, other)).may_be_missing) {
        snprintf(operand.text, sizeof operand.text, "paired(a%zu, a%zu)", own, other);
        operand.values.may_be_missing = true;
    }
    return operand;
}

static long double magnitude(struct range range)
{
    return fmaxl(-range.low, range.high);
}

/* For a sum of terms of up to this size. */
static enum cell_op adding(const struct groups *groups, long double largest)
{
    return largest * groups->feed->rows < 0x1p62L ? CELL_ADD : CELL_WIDE;
}

static void plan_sum(struct groups *groups, struct pass *pass, struct measure *measure,
                     const struct operand *x)
{
    long double largest = magnitude(x->values.range);
    if (!dtype_is_float(x->values.dtype)) {
        measure->value =
            pass_term(pass, adding(groups, largest), "integer_term(%s, %u)", x->text, x->type);
    } else if (isfinite(largest)) {
        /* A float's range is not certain, so a little is added. */
        int top = largest > 0 ? MIN(ilogbl(largest * 1.001L) + 1, 1024) : 0;
        measure->floor = MAX(top - (int)groups->settings.window, -1074) + EXPONENT_BIAS;
        groups->settings.origins[x->number] = measure->floor;
        measure->value = pass_term(pass, CELL_WIDE,
                                   "fixed_term(%s, own->origins[%zu], own->window, %zu, strays)",
                                   x->text, x->number, x->number);
    } else {
        measure->value = pass_term(pass, CELL_MAX, "exponent_term(binary_of(%s))", x->text);
    }
}

static void plan_bounds(struct pass *pass, struct argument_cells *cells, const struct operand *x,
                        bool lowest, bool highest)
{
    if (lowest)
        cells->lowest = pass_term(pass, CELL_MAX, "lowest_term(%s, %u)", x->text, x->type);
    if (highest)
        cells->highest = pass_term(pass, CELL_MAX, "highest_term(%s, %u)", x->text, x->type);
}

/* An operand's distance from some origin, as a pass writes it, and the most that it can be. */
struct offset {
    char text[160];
    long double largest;
};

static void plan_moments(const struct groups *groups, struct pass *pass, struct measure *measure,
                         const struct offset *offsets, size_t arity)
{
    static const char product[] = "wide_product(%s, %s)";
    for (size_t i = 0; i < arity; i++) {
        const struct offset *x = &offsets[i];
        struct argument_cells *cells = &measure->arguments[i];
        cells->offsets = pass_term(pass, adding(groups, x->largest), "wide_of(%s, 0)", x->text);
        cells->squares =
            pass_term(pass, adding(groups, x->largest * x->largest), product, x->text, x->text);
    }
    if (arity == 2)
        measure->value = pass_term(pass, adding(groups, offsets[0].largest * offsets[1].largest),
                                   product, offsets[0].text, offsets[1].text);
}

/* Integers of a modest range are measured from the column's lowest, so the first pass does. */
static void plan_spread(struct groups *groups, struct pass *pass, size_t call)
{
    struct measure *measure = &groups->measures[call];
    size_t arity = groups->aggregation->calls[call].arity;
    struct offset offsets[2] = {0};
    bool is_modest = true;
    for (size_t i = 0; i < arity; i++) {
        struct operand x = operand_of(groups, call, i);
        long double low = x.values.range.low, span = x.values.range.high - low;
        is_modest &= !dtype_is_float(x.values.dtype) &&
                     2 * bit_length((uint64_t)span) + bit_length(groups->feed->rows) < SUM_BITS;
        if (!is_modest)
            break;
        groups->settings.origins[x.number] = low < 0 ? (uint64_t)(int64_t)low : (uint64_t)low;
        offsets[i].largest = span;
        snprintf(offsets[i].text, sizeof offsets[i].text, "offset_from(%s, own->origins[%zu])",
                 x.text, x.number);
    }
    if (is_modest)
        plan_moments(groups, pass, measure, offsets, arity);
    for (size_t i = 0; i < arity && !is_modest; i++) {
        struct operand x = operand_of(groups, call, i);
        plan_bounds(pass, &measure->arguments[i], &x, true, true);
    }
}

static void plan_first_pass(struct groups *groups, struct pass *pass, size_t call)
{
    struct measure *measure = &groups->measures[call];
    struct operand x = operand_of(groups, call, 0);
    enum aggregate_op op = measure->op;
    if (x.values.may_be_missing && op != AGGREGATE_COUNT_DISTINCT)
        measure->missing = pass_term(pass, CELL_ADD, "term_if(!%s.present, 1)", x.text);
    if (op == AGGREGATE_SUM || op == AGGREGATE_MEAN)
        plan_sum(groups, pass, measure, &x);
    else if (op == AGGREGATE_VAR || op == AGGREGATE_STD || op == AGGREGATE_CORR)
        plan_spread(groups, pass, call);
    else if (op == AGGREGATE_MIN || op == AGGREGATE_MAX || op == AGGREGATE_QUANTILE)
        plan_bounds(pass, measure->arguments, &x, op != AGGREGATE_MAX, op != AGGREGATE_MIN);
    else if (op == AGGREGATE_FIRST || op == AGGREGATE_LAST)
        measure->value = pass_term(pass, CELL_MAX, "term_if(%s.present, %s)", x.text,
                                   op == AGGREGATE_FIRST ? "~number" : "number + 1");
}

void measures_plan(struct groups *groups, struct pass *first)
{
    const struct aggregation *aggregation = groups->aggregation;
    uint32_t rows = pass_term(first, CELL_ADD, "wide_of(1, 0)");
    uint64_t most_terms = MAX(groups->feed->rows, aggregation->whole_rows);
    groups->settings.window = MIN(WIDEST_WINDOW, SUM_BITS - bit_length(most_terms));
    for (size_t i = 0; i < aggregation->call_count; i++) {
        const struct aggregate_call *call = &aggregation->calls[i];
        groups->measures[i] = (struct measure){
            .op = call->op,
            .result_type = element_type(aggregation_result(aggregation, i, 0).dtype),
            .nan_spreads = aggregation->nan_spreads,
            .sum_starts_at_zero = aggregation->sum_starts_at_zero,
            .rows = rows,
        };
        for (size_t which = 0; which < call->arity; which++)
            groups->measures[i].arguments[which].type = operand_of(groups, i, which).type;
        if (call->arity > 0)
            plan_first_pass(groups, first, i);
    }
}

void measures_launch(struct run *run, const struct groups *groups, const char *kernel, size_t call,
                     const struct argument *own, size_t own_count)
{
    enum {
        SHARED = 8
    };
    struct tiling tiling = tiling_by_row(run);
    struct argument arguments[2 * SHARED] = {
        arg_u64(groups->count),
        arg_buffer(groups->slots.buffer),
        arg_buffer(groups->table),
        arg_u32(groups->settings.width),
        arg_buffer(groups->later),
        arg_u32(groups->later_width),
        arg_buffer(groups->sent_measures),
        arg_u32(call),
    };
    memcpy(arguments + SHARED, own, own_count * sizeof *own);
    struct program *program =
        run_program(run, "aggregate/finish.cl", TILING_FORMAT, TILING_ARGUMENTS(tiling));
    run_launch_with(run, program, kernel, divide_up(groups->count, tiling_rows(tiling)),
                    tiling.group_size, arguments, SHARED + own_count);
}

/* The later pass is repeated for float sums. Other terms count only the first time. */

static void plan_window(struct pass *pass, struct measure *measure, const struct operand *x)
{
    uint32_t floor = (measure->state & CELL_PLACE) + STATE_FLOOR;
    measure->window =
        pass_term(pass, CELL_WIDE, "window_term(%s, later[%u], own->window)", x->text, floor);
    measure->rest = pass_term(pass, CELL_MAX, "rest_term(%s, later[%u])", x->text, floor);
    measure->has_plus = pass_term(pass, CELL_MAX, "match_term(%s, INFINITY)", x->text);
    measure->has_minus = pass_term(pass, CELL_MAX, "match_term(%s, -INFINITY)", x->text);
}

static void plan_scaled_moments(struct groups *groups, struct pass *pass, size_t call)
{
    struct measure *measure = &groups->measures[call];
    size_t arity = groups->aggregation->calls[call].arity;
    struct offset offsets[2] = {0};
    char missing[24] = "0";
    if (measure->missing)
        snprintf(missing, sizeof missing, "entry[%u]", measure->missing & CELL_PLACE);
    for (size_t i = 0; i < arity; i++) {
        struct operand x = operand_of(groups, call, i);
        offsets[i].largest = 0x1p63L;
        snprintf(offsets[i].text, sizeof offsets[i].text,
                 "own->round > 1 ? 0 : offset_within(%s, %u, entry[%u], entry[%u], entry[0] - %s)",
                 x.text, x.type, measure->arguments[i].lowest & CELL_PLACE,
                 measure->arguments[i].highest & CELL_PLACE, missing);
    }
    plan_moments(groups, pass, measure, offsets, arity);
}

static void plan_pick(struct pass *pass, struct measure *measure, const struct operand *x)
{
    measure->value =
        pass_term(pass, CELL_MAX, "term_if(entry[%u] == %s, %s.bits)", measure->value & CELL_PLACE,
                  measure->op == AGGREGATE_FIRST ? "~number" : "number + 1", x->text);
}

/* The float sums that the first pass has not settled: a call for each such argument. */
struct open_sums {
    size_t count, calls[MAX_AGGREGATES];
};

static struct open_sums find_open_sums(struct groups *groups, const struct faults *faults)
{
    struct open_sums open = {0};
    uint32_t states[MAX_AGGREGATES] = {0};
    for (size_t i = 0; i < groups->aggregation->call_count; i++) {
        struct measure *measure = &groups->measures[i];
        size_t argument = groups->aggregation->calls[i].arguments[0];
        bool strayed = (faults->fell_below | faults->rose_above) >> argument & 1;
        if ((measure->op != AGGREGATE_SUM && measure->op != AGGREGATE_MEAN) ||
            !(measure->arguments[0].type & TYPE_IS_FLOAT) || (measure->floor && !strayed))
            continue;
        if (!states[argument]) {
            states[argument] = open.count * STATE_CELLS | CELL_EXISTS | CELL_IS_LATER;
            open.calls[open.count++] = i;
        }
        measure->state = states[argument];
    }
    return open;
}

/* Returns whether any aggregate but a sum needs the pass. */
static bool plan_later_pass(struct groups *groups, struct pass *pass)
{
    bool is_needed = false;
    for (size_t i = 0; i < groups->aggregation->call_count; i++) {
        struct measure *measure = &groups->measures[i];
        enum aggregate_op op = measure->op;
        if (op == AGGREGATE_COUNT)
            continue;
        struct operand x = operand_of(groups, i, 0);
        bool picks = op == AGGREGATE_FIRST || op == AGGREGATE_LAST;
        bool scales = op >= AGGREGATE_VAR && op <= AGGREGATE_CORR && measure->arguments[0].lowest;
        if (measure->state)
            plan_window(pass, measure, &x);
        else if (picks)
            plan_pick(pass, measure, &x);
        else if (scales)
            plan_scaled_moments(groups, pass, i);
        is_needed |= picks || scales;
    }
    return is_needed;
}

/* Returns whether some sum needs another pass. */
static bool settle_sums(struct run *run, const struct groups *groups, const struct open_sums *open,
                        const struct faults *faults)
{
    if (open->count == 0)
        return false;
    struct buffer *flag = alloc_cells(run, 1);
    for (const size_t *call = open->calls; call < open->calls + open->count; call++) {
        size_t argument = groups->aggregation->calls[*call].arguments[0];
        struct argument own[] = {arg_u32(groups->settings.round), arg_u32(groups->settings.window),
                                 arg_u32(faults->rose_above >> argument & 1), arg_buffer(flag)};
        measures_launch(run, groups, "settle_sums", *call, own, COUNT_OF(own));
    }
    return take_flag(run, flag);
}

void measures_refine(struct run *run, struct groups *groups, const struct faults *faults)
{
    struct open_sums open = find_open_sums(groups, faults);
    struct pass pass = {"group", open.count * STATE_CELLS, CELL_IS_LATER};
    bool is_needed = plan_later_pass(groups, &pass);
    groups->sent_measures =
        run_upload(run, groups->measures, groups->aggregation->call_count * sizeof(struct measure));
    groups->later_width = pass.first_cell + pass.cell_count;
    if (groups->later_width > 0)
        groups->later = alloc_cells(run, groups->count * groups->later_width);

    struct pass_tables tables = {groups->later, groups->count, groups->later_width};
    while (settle_sums(run, groups, &open, faults) || is_needed) {
        is_needed = false;
        groups->settings.round++;
        groups_number(run, groups);
        run_checkpoint(run, 0);
        pass_run(run, groups, &pass, tables, &(struct faults){0});
    }
    pass_free(run, &pass);
}
