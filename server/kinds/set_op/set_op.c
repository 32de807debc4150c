/*
 * Plans a set operation. Two types meet in one that holds all the values of both, where there is
 * one. Otherwise the side whose values can come out keeps its own type, and the other drops those
 * that this type lacks, which can equal nothing; if they too must come out, the job overflows.
 */
#include "kinds/set_op/set_op.h"

#include <inttypes.h>
#include <stdlib.h>

#include "column/widening.h"
#include "engine/slicer.h"
#include "ops/selection.h"

static const char *const op_names[] = {"symmetric_difference", "union", "intersection",
                                       "difference", NULL};
static const uint32_t op_rules[] = {RULE_ONLY_A | RULE_ONLY_B,
                                    RULE_ONLY_A | RULE_ONLY_B | RULE_BOTH, RULE_BOTH, RULE_ONLY_A};

static bool check(struct job *job, struct error *error)
{
    (void)error;
    struct set_plan *plan = job->plan;
    plan->sides[0] = job_input(job, "a");
    plan->sides[1] = job_input(job, "b");
    plan->rule = op_rules[job_choice(job, "op")] | (job_boolean(job, "repeats") ? RULE_REPEATS : 0);
    plan->counts = job_boolean(job, "counts");
    output_declare(job, (struct output_form){.name = "values"});
    for (unsigned side = 0; plan->counts && side < 2; side++)
        output_declare(job, (struct output_form){set_copies_name(side), .dtype = DTYPE_INT64});
    return true;
}

/* Timestamps meet in the finer of their units. */
static bool choose_time_unit(struct set_plan *plan, struct error *error)
{
    const struct column_info *a = &plan->sides[0]->info, *b = &plan->sides[1]->info;
    if (!a->time_zone[0] != !b->time_zone[0])
        return error_invalid(error, "b",
                             "the timestamps of %s have a zone and the others none; give both one",
                             a->time_zone[0] ? "a" : "b");
    unsigned coarse = b->time_digits < a->time_digits;
    const struct column_info *scaled = &plan->sides[coarse]->info;
    int64_t scale = time_units((unsigned)abs(a->time_digits - b->time_digits));
    plan->model = plan->sides[a->time_digits < b->time_digits];
    plan->scales[coarse] = scale;
    if (scaled->min.i < INT64_MIN / scale || scaled->max.i > INT64_MAX / scale)
        return error_at(error, ERROR_OVERFLOW, plan->sides[coarse]->field,
                        "%s reaches further than timestamps with the other's %d decimals can; "
                        "upload both with as many",
                        plan->sides[coarse]->field, plan->model->info.time_digits);
    return true;
}

static bool choose_dtype(struct set_plan *plan, struct error *error)
{
    const struct column_info *a = &plan->sides[0]->info, *b = &plan->sides[1]->info;
    plan->inexact = false;
    plan->scales[0] = plan->scales[1] = 1;
    plan->model = plan->sides[a->rows == 0 && b->rows > 0];
    plan->dtype = plan->model->info.dtype;
    if (a->rows == 0 || b->rows == 0)
        return true;
    if (a->dtype == b->dtype)
        return a->dtype != DTYPE_TIMESTAMP || choose_time_unit(plan, error);
    if (a->dtype > DTYPE_TEXT || b->dtype > DTYPE_TEXT)
        return error_invalid(error, "b",
                             "a is %s and b is %s; upload both as one type, with ?dtype=",
                             dtype_name(a->dtype), dtype_name(b->dtype));
    if (a->dtype == DTYPE_TEXT || b->dtype == DTYPE_TEXT) {
        const char *numbers = a->dtype == DTYPE_TEXT ? "b" : "a";
        return error_invalid(error, "b",
                             "a is %s and b is %s, and text cannot be compared with numbers; "
                             "to read %s as text too, upload it with ?dtype=text",
                             dtype_name(a->dtype), dtype_name(b->dtype), numbers);
    }
    plan->inexact = !widening_of_numbers(a, b, &plan->dtype);
    if (plan->inexact && !(plan->rule & RULE_ONLY_B))
        plan->dtype = dtype_widened(a->dtype);
    return true;
}

static bool both_sorted(const struct set_plan *plan)
{
    return plan->sides[0]->info.sorted && plan->sides[1]->info.sorted;
}

static bool plan_job(struct job *job, struct error *error)
{
    struct set_plan *plan = job->plan;
    const struct column_info *a = &plan->sides[0]->info, *b = &plan->sides[1]->info;
    if (!input_require_1d(plan->sides[0], error) || !input_require_1d(plan->sides[1], error) ||
        !choose_dtype(plan, error))
        return false;
    if (a->rows + b->rows > TABLE_MAX_ROWS && !both_sorted(plan))
        return error_invalid(error, a->sorted ? "b" : "a",
                             "a and b have more than %" PRIu64 " rows together; sort them first",
                             TABLE_MAX_ROWS);
    struct output_form *values = output_form(job, "values");
    bool is_foreseen = MIN(plan->sides[0]->known, plan->sides[1]->known) < KNOWN_ALL;
    values->dtype = plan->dtype;
    values->like = dtype_is_number(plan->dtype) ? NULL : plan->model;
    bool types_differ = a->dtype != b->dtype || a->time_digits != b->time_digits;
    values->has_unsettled_type = types_differ && (is_foreseen || plan->inexact);

    bool small =
        a->rows + b->rows <= SET_SMALL_ROWS && !plan->inexact && plan->scales[0] == plan->scales[1];
    job->algorithm = small ? "ranking" : both_sorted(plan) ? "merge" : "sort_and_merge";
    if (small)
        job_set_batch(job, "%d %d %d", a->dtype, b->dtype, plan->dtype);
    return true;
}

static void release(struct job *job)
{
    dictionary_free(&((struct set_plan *)job->plan)->words);
}

/* Where float64 would round some of the integers, the floats may yet all be whole. */
static void try_integers_for_floats(struct run *run, struct set_plan *plan)
{
    struct input *integers = plan->sides[dtype_is_float(plan->sides[0]->info.dtype)];
    struct slicing slicing = {
        .inputs = &integers,
        .input_count = 1,
        .rows = integers->info.rows,
        .most_rows = set_rows_that_fit(run, plan),
    };
    struct stage whole = run->stage;
    run_enter_stage(run, whole, 0, 0);
    struct slicer slicer = slicer_begin(run, slicing);
    while (dtype_is_float(plan->dtype) && slicer_next(run, &slicer)) {
        struct device_column exact = selection_of_fitting(run, slicer.slice.columns, plan->dtype);
        if (run_ok(run) && exact.info.rows < table_rows(&slicer.slice))
            plan->dtype = integers->info.dtype;
        column_release(run, &exact);
    }
    table_release(run, &slicer.slice);
    run->stage = whole;
}

static bool run_job(struct run *run, struct job *job)
{
    struct set_plan *plan = job->plan;
    if (plan->inexact && (plan->rule & RULE_ONLY_B) && dtype_is_float(plan->dtype))
        try_integers_for_floats(run, plan);
    struct set_slice whole = {.rows = {plan->sides[0]->info.rows, plan->sides[1]->info.rows}};
    output_form(job, "values")->dtype = plan->dtype;
    if (!set_merge_words(run, job))
        return false;
    if (both_sorted(plan) && whole.rows[0] + whole.rows[1] > set_rows_that_fit(run, plan))
        return set_combine_in_slices(run, job);
    return set_combine(run, job, whole);
}

const struct kind set_op_kind = {
    .name = "set_op",
    .summary = "Finds the values that are in one, either or both of two arrays.",
    .params =
        (const struct param[]){
            {.name = "a",
             .type = PARAM_INPUT,
             .help = "Numbers or text, in any order.",
             .required = true},
            {.name = "b", .type = PARAM_INPUT, .help = "The other array.", .required = true},
            {.name = "op",
             .type = PARAM_CHOICE,
             .help = "Keeps what is in just one, in either, in both, or in a alone.",
             .required = true,
             .choices = op_names},
            {.name = "repeats",
             .type = PARAM_BOOLEAN,
             .help = "Treats each copy of a value as an element of its own, as C++ does."},
            {.name = "counts",
             .type = PARAM_BOOLEAN,
             .help = "Adds count_a and count_b: how often each value is in a and in b."},
            {0},
        },
    .example = "{\"kind\":\"set_op\",\"op\":\"symmetric_difference\",\"a\":[5,1,3,3],"
               "\"b\":[3,4,1]}",
    .example_result = "{\"values\":[4,5]}",
    .plan_size = sizeof(struct set_plan),
    .check = check,
    .plan = plan_job,
    .release = release,
    .run = run_job,
    .run_batch = set_run_batch,
};
