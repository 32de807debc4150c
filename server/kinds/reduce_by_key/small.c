/*
 * A batch costs one upload, one launch and one read, whatever its jobs' ops and types. Its layout
 * is that of struct small_grouping.
 */
#include "kinds/reduce_by_key/reduce_by_key.h"

enum {
    ANSWER_HEAD = 2
};

_Static_assert(JOB_MAX_COLUMNS <= SMALL_GROUPING_KEYS, "the header has a type for each key");

/* Returns the length of the job's answer, which will start at cell `answer`. */
static size_t pack(struct batch *batch, size_t index, const struct reduce_plan *plan, size_t answer)
{
    const struct grouping *grouping = &plan->grouping;
    struct small_grouping header = {
        .cells = batch_next_row(batch),
        .answer = answer,
        .rows = plan->rows,
        .key_count = grouping->key_count,
        .fold_count = grouping->aggregate_count,
        .sorts = !plan->in_runs,
        .has_values = plan->column_count > grouping->key_count,
    };
    for (size_t k = 0; k < grouping->key_count; k++)
        header.key_types[k] = element_type(plan->inputs[k]->info.dtype);
    for (size_t i = 0; i < grouping->aggregate_count; i++)
        header.rules[i] = grouping->aggregates[i].fold.rule;
    batch_set_header(batch, index, &header);

    for (size_t i = 0; i < plan->column_count + plan->filter.count; i++) {
        if (plan->inputs[i])
            batch_add_scalars(batch, plan->inputs[i]);
        else
            batch_add_rows(batch, plan->rows);
    }
    return ANSWER_HEAD + (1 + grouping->aggregate_count) * plan->rows;
}

static void unpack(struct run *run, struct job *job, const union scalar *cells,
                   union scalar *answer)
{
    const struct reduce_plan *plan = job->plan;
    const struct grouping *grouping = &plan->grouping;
    uint64_t groups = answer[0].u, overflowed = answer[1].u;
    if (overflowed) {
        fold_overflowed(&grouping->aggregates[__builtin_ctzll(overflowed)].fold, &job->error);
        return;
    }

    union scalar *first_rows = answer + ANSWER_HEAD, keys[REDUCE_SMALL_ROWS];
    for (size_t k = 0; k < grouping->key_count; k++) {
        for (size_t group = 0; group < groups; group++)
            dtype_store(plan->inputs[k]->info.dtype, keys, group,
                        cells[k * plan->rows + first_rows[group].u]);
        output_rows(run, job, input_name(plan->inputs[k]), keys, groups);
    }
    for (size_t i = 0; i < grouping->aggregate_count; i++) {
        union scalar *results = first_rows + (i + 1) * plan->rows;
        fold_narrow(results, grouping->aggregates[i].fold.result, groups);
        output_rows(run, job, grouping->aggregates[i].name, results, groups);
    }
}

/* Fills a pair of arguments for each of `where`, `same_key` and `combine`. */
static void pass_constants(struct run *run, struct job **jobs, size_t count,
                           struct argument *arguments)
{
    struct expression **expressions = run_host_alloc(run, 3 * count, sizeof *expressions);
    for (size_t i = 0; expressions && i < count; i++) {
        const struct reduce_plan *plan = jobs[i]->plan;
        expressions[i] = plan->filter.expression;
        expressions[count + i] = plan->grouping.same_key.expression;
        expressions[2 * count + i] = plan->grouping.combine.expression;
    }
    for (size_t field = 0; expressions && field < 3; field++) {
        struct expression **same = expressions + field * count;
        arguments[2 * field] = arg_buffer(*same ? expression_constants(run, same, count) : NULL);
        arguments[2 * field + 1] = arg_u32(*same ? expression_constant_count(*same) : 0);
    }
}

bool reduce_run_batch(struct run *run, struct job **jobs, size_t count)
{
    struct batch batch =
        batch_begin(run, count, sizeof(struct small_grouping), sizeof(union scalar));
    size_t answered = 0;
    for (size_t i = 0; i < count; i++)
        answered += pack(&batch, i, jobs[i]->plan, answered);

    unsigned group_size = fold_small_group_size(run);
    const struct reduce_plan *any = jobs[0]->plan;
    struct program *program = run_program(
        run, "reduce_by_key_small.cl",
        "#define FOLD_WORDS %d\n#define SMALL_ROWS %d\n#define GROUP_SIZE %u\n%s%s%s",
        FOLD_MAX_WORDS, REDUCE_SMALL_ROWS, group_size, any->keep_source ? any->keep_source : "",
        pairwise_source(&any->grouping.same_key), pairwise_source(&any->grouping.combine));
    struct buffer *answer = run_alloc(run, answered * sizeof(union scalar));
    struct argument arguments[8] = {arg_buffer(batch_send(&batch)), arg_buffer(answer)};
    pass_constants(run, jobs, count, arguments + 2);
    run_launch_with(run, program, "fold_small", count, group_size, arguments, COUNT_OF(arguments));

    union scalar *answers = batch_fetch(run, answer, answered * sizeof *answers);
    const struct small_grouping *headers = (const void *)batch.image.data;
    const union scalar *cells = (const void *)batch.image.data;
    for (size_t i = 0; answers && i < count; i++)
        unpack(run, jobs[i], cells + headers[i].cells, answers + headers[i].answer);
    batch_free(&batch);
    return run_ok(run);
}
