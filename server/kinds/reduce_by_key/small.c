/*
 * A batch costs one upload, one launch and one read, whatever its jobs' ops and types. The upload
 * has a struct small_job for each job, and then each one's cells, a column at a time: the keys, the
 * values if they are read, and the variables of `where`. A job's answer is
 *
 *     its number of groups | a bit for each op that overflowed | each group's first row | each op's
 * results
 *
 * where every list has room for as many groups as the job has rows.
 */
#include "kinds/reduce_by_key/small.h"

#include "kinds/reduce_by_key/plan.h"
#include "ops/order.h"

struct small_job {
    uint32_t cells, answer; /* where they start, in cells */
    uint32_t rows;
    uint8_t key_count, fold_count, sorts, has_values;
    uint8_t key_types[JOB_MAX_COLUMNS];
    uint16_t rules[8];
};

enum {
    ANSWER_HEAD = 2
};

static size_t question_cells(const struct plan *plan)
{
    return (plan->column_count + plan->filter.count) * plan->rows;
}

static size_t answer_cells(const struct plan *plan)
{
    return ANSWER_HEAD + (1 + plan->fold_count) * plan->rows;
}

static void describe(struct small_job *small, const struct plan *plan)
{
    small->rows = plan->rows;
    small->key_count = plan->key_count;
    small->fold_count = plan->fold_count;
    small->sorts = !plan->in_runs;
    small->has_values = plan->column_count > plan->key_count;
    for (size_t k = 0; k < plan->key_count; k++)
        small->key_types[k] = element_type(plan_dtype(plan, k));
    for (size_t i = 0; i < plan->fold_count; i++)
        small->rules[i] = plan->folds[i].rule;
}

static void pack(struct run *run, const struct plan *plan, union scalar *cells)
{
    for (size_t i = 0; i < plan->column_count + plan->filter.count; i++) {
        struct input *input = i < plan->column_count
                                  ? plan->columns[i]
                                  : plan->filter.variables[i - plan->column_count].input;
        const void *elements = input_rows(run, input, 0, plan->rows);
        if (run_ok(run))
            fold_widen(cells + i * plan->rows, input->info.dtype, elements, plan->rows);
    }
}

/* `spare` has room for a key column. */
static void unpack(struct run *run, struct job *job, const union scalar *cells,
                   union scalar *answer, void *spare)
{
    const struct plan *plan = job->plan;
    uint64_t groups = answer[0].u, overflowed = answer[1].u;
    if (overflowed) {
        fold_overflowed(&plan->folds[__builtin_ctzll(overflowed)], &job->error);
        return;
    }
    struct outputs outputs = plan_open_outputs(run, job);
    union scalar *first_rows = answer + ANSWER_HEAD;
    for (size_t k = 0; k < plan->key_count; k++) {
        for (size_t group = 0; group < groups; group++)
            dtype_store(plan_dtype(plan, k), spare, group,
                        cells[k * plan->rows + first_rows[group].u]);
        output_append(run, outputs.keys[k], spare, groups);
    }
    for (size_t i = 0; i < plan->fold_count; i++) {
        union scalar *results = first_rows + (i + 1) * plan->rows;
        fold_narrow(results, plan->folds[i].result, groups);
        output_append(run, outputs.folds[i], results, groups);
    }
}

/* Fills a pair of arguments for each of `where`, `same_key` and `combine`. */
static void pass_constants(struct run *run, struct job **jobs, size_t count,
                           struct argument *arguments)
{
    struct expression **expressions = run_host_alloc(run, 3 * count, sizeof *expressions);
    for (size_t i = 0; expressions && i < count; i++) {
        const struct plan *plan = jobs[i]->plan;
        expressions[i] = plan->filter.expression;
        expressions[count + i] = plan->same_key;
        expressions[2 * count + i] = plan->combine;
    }
    for (size_t field = 0; expressions && field < 3; field++) {
        struct expression **same = expressions + field * count;
        arguments[2 * field] = arg_buffer(*same ? expression_constants(run, same, count) : NULL);
        arguments[2 * field + 1] = arg_u32(*same ? expression_constant_count(*same) : 0);
    }
}

bool small_fold_batch(struct run *run, struct job **jobs, size_t count)
{
    size_t head = count * sizeof(struct small_job) / sizeof(union scalar);
    size_t asked = head, answered = 0, most_rows = 0;
    for (size_t i = 0; i < count; i++) {
        const struct plan *plan = jobs[i]->plan;
        asked += question_cells(plan);
        answered += answer_cells(plan);
        most_rows = MAX(most_rows, plan->rows);
    }
    union scalar *cells = run_host_alloc(run, asked + answered + most_rows, sizeof *cells);
    if (!cells)
        return false;
    struct small_job *smalls = (struct small_job *)cells;
    union scalar *answers = cells + asked;
    for (size_t i = 0, cell = head, answer = 0; i < count; i++) {
        smalls[i] = (struct small_job){.cells = cell, .answer = answer};
        describe(&smalls[i], jobs[i]->plan);
        pack(run, jobs[i]->plan, cells + cell);
        cell += question_cells(jobs[i]->plan);
        answer += answer_cells(jobs[i]->plan);
    }

    unsigned group_size = fold_small_group_size(run);
    const struct plan *any = jobs[0]->plan;
    struct program *program =
        run_program(run, "reduce_by_key/small.cl",
                    "#define FOLD_WORDS %d\n#define SMALL_ROWS %d\n#define GROUP_SIZE %u\n%s%s%s",
                    FOLD_MAX_WORDS, PLAN_SMALL_ROWS, group_size, plan_source(any->keep_source),
                    plan_source(any->same_key_source), plan_source(any->combine_source));
    struct argument arguments[8] = {arg_buffer(run_upload(run, cells, asked * sizeof *cells)),
                                    arg_buffer(run_alloc(run, answered * sizeof *cells))};
    pass_constants(run, jobs, count, arguments + 2);
    run_launch_with(run, program, "fold_small", count, group_size, arguments, COUNT_OF(arguments));
    run_read(run, arguments[1].buffer, 0, answered * sizeof *cells, answers);

    for (size_t i = 0; i < count && run_ok(run); i++)
        unpack(run, jobs[i], cells + smalls[i].cells, answers + smalls[i].answer,
               answers + answered);
    return run_ok(run);
}
