/* Brings both sides into order and into one type on the device, and merges them. */
#include "engine/slicer.h"
#include "kinds/set_op/set_op.h"
#include "ops/map.h"
#include "ops/merge.h"
#include "ops/selection.h"
#include "ops/sort.h"

bool set_merge_words(struct run *run, struct job *job)
{
    static const uint64_t no_starts[1];
    static const struct dictionary none = {.starts = no_starts, .text = ""};
    struct set_plan *plan = job->plan;
    if (plan->dtype != DTYPE_TEXT)
        return run_ok(run);

    const struct dictionary *words[2];
    for (unsigned side = 0; side < 2; side++) {
        struct input *input = plan->sides[side];
        words[side] = input->info.dtype == DTYPE_TEXT ? input_dictionary(run, input) : &none;
        plan->codes[side] = run_host_alloc(run, input->info.words, sizeof(uint32_t));
    }
    dictionary_free(&plan->words); /* those of an earlier repeat */
    output_form(job, "values")->words = &plan->words;
    return run_ok(run) && dictionary_merge(words[0], words[1], &plan->words, plan->codes[0],
                                           plan->codes[1], &run->error);
}

bool set_overflow(struct run *run, const struct set_plan *plan, unsigned side)
{
    return error_at(&run->error, ERROR_OVERFLOW, plan->sides[side]->field,
                    "no one type holds every value of a (%s) and b (%s) exactly; ask for the "
                    "difference each way, or upload both with ?dtype=text",
                    dtype_name(plan->sides[0]->info.dtype), dtype_name(plan->sides[1]->info.dtype));
}

uint64_t set_rows_that_fit(const struct run *run, const struct set_plan *plan)
{
    struct footprint footprint = {.widest = dtype_size(plan->dtype)};
    for (unsigned side = 0; side < 2; side++) {
        const struct column_info *info = &plan->sides[side]->info;
        footprint.widest = MAX(footprint.widest, dtype_size(info->dtype));
        footprint.fixed_bytes += info->words * sizeof(uint32_t);
    }
    /* Converting holds two copies, and so does merging: the input and the result. */
    footprint.row_bytes = 2 * footprint.widest + 1 + (plan->inexact ? 20 : plan->counts ? 8 : 0);
    if (plan->counts)
        footprint.widest = sizeof(int64_t);
    return MAX(MIN(slicer_rows_that_fit(run, footprint), TABLE_MAX_ROWS), 2);
}

static void drop_misfits(struct run *run, const struct set_plan *plan, unsigned side,
                         struct device_column *column)
{
    struct device_column fitting = selection_of_fitting(run, column, plan->dtype);
    if (run_ok(run) && fitting.info.rows < column->info.rows) {
        if (plan->rule & (side ? RULE_ONLY_B : RULE_ONLY_A))
            set_overflow(run, plan, side);
        column_replace(run, column, gather_column(run, column, &fitting));
    }
    column_release(run, &fitting);
}

/* Neither new codes nor a new type change the order, so sorting comes first, on the old ones. */
static void prepare_side(struct run *run, const struct set_plan *plan, unsigned side,
                         struct device_column *column)
{
    if (column->info.rows == 0) {
        column->info.dtype = plan->dtype;
        column->info.words = plan->words.count;
        column->words = &plan->words;
        return;
    }
    column_replace(run, column, sort_column(run, column));
    if (column->info.dtype == DTYPE_TEXT) {
        column_replace(run, column, map_recode(run, column, plan->codes[side], &plan->words));
    } else if (plan->scales[side] > 1) {
        column_replace(run, column, map_scale(run, column, plan->scales[side]));
    } else if (column->info.dtype != plan->dtype) {
        if (plan->inexact)
            drop_misfits(run, plan, side, column);
        column_replace(run, column, map_convert(run, column, plan->dtype));
    }
}

bool set_combine(struct run *run, struct job *job, struct set_slice slice)
{
    const struct set_plan *plan = job->plan;
    struct stage whole = run->stage;
    struct device_column sides[2];
    double done = 0;
    for (unsigned side = 0; side < 2; side++)
        sides[side] = input_load(run, plan->sides[side], slice.first[side], slice.rows[side]);
    for (unsigned side = 0; side < 2; side++) {
        double share = sides[side].info.sorted ? 0 : 0.4;
        run_enter_stage(run, whole, done, done + share);
        prepare_side(run, plan, side, &sides[side]);
        done += share;
    }

    run_enter_stage(run, whole, done, 1);
    struct device_column values = merge_columns(run, "values", plan->rule, &sides[0], &sides[1]);
    for (unsigned side = 0; side < 2; side++) {
        if (plan->counts)
            output_column(run, job,
                          merge_count_copies(run, set_copies_name(side), &values, &sides[side]));
        column_release(run, &sides[side]);
    }
    run->stage = whole;
    return output_column(run, job, values);
}
