/* Puts a query together from the operators. */
#include "engine/steps.h"
#include "kinds/query/query.h"
#include "ops/top.h"

/* Rows that keep their order go out a slice at a time. */
static void emit_slices(struct run *run, const struct query_work *work, const struct feed *feed,
                        const struct projector *projector, uint64_t limit)
{
    struct feeding feeding;
    feed_begin(run, &feeding, feed, project_row_bytes(projector),
               project_quick_rows(run, projector));
    while (limit > 0 && feed_next(run, &feeding)) {
        struct device_column kept = project_keep(run, projector, &feeding.slice);
        kept.info.rows = MIN(kept.info.rows, limit);
        limit -= kept.info.rows;
        project_rows(run, projector, &feeding.slice, &kept, work->wanted, work->taker);
        column_release(run, &kept);
    }
    feed_stop(run, &feeding);
}

/* Takes the outputs that order the rows, or that the limit is counted by. */
struct key_taker {
    struct column_taker taker;
    size_t order_count, count;
    size_t outputs[2 * PACKING_MAX_KEYS];
    struct device_column columns[2 * PACKING_MAX_KEYS];
};

static void take_key(struct run *run, struct column_taker *taker, size_t output,
                     struct device_column column)
{
    struct key_taker *keys = CONTAINER_OF(taker, struct key_taker, taker);
    for (size_t i = 0; i < keys->count; i++)
        if (keys->outputs[i] == output)
            keys->columns[i] = column_hold(run, &column);
    column_release(run, &column);
}

static void add_key(const struct query_work *work, struct key_taker *keys,
                    struct key_packing *packing, size_t output, bool is_descending)
{
    struct variable key = expression_result(work->emitted.list[1 + output]);
    key_packing_add(packing, &key, is_descending);
    keys->outputs[keys->count++] = output;
}

static void add_keys(const struct query_work *work, struct key_taker *keys,
                     struct key_packing *packing, const struct query_order *order, bool by_owner)
{
    if (by_owner)
        add_key(work, keys, packing, work->plan->output_count, false);
    for (size_t i = 0; i < order->count; i++)
        add_key(work, keys, packing, order->keys[i].output, order->keys[i].is_descending);
}

/* The rows are put in order by their keys alone, and only those that lead are then worked out. */
static void emit_in_order(struct run *run, const struct query_work *work, const struct feed *feed,
                          const struct projector *projector)
{
    const struct query_plan *plan = work->plan;
    bool is_shared = feed->owner_count > 1;
    struct key_taker keys = {.taker.take = take_key};
    struct top top = {.limit = plan->limit};
    add_keys(work, &keys, &top.order, &plan->order, is_shared && plan->order.count > 0);
    keys.order_count = keys.count;
    add_keys(work, &keys, &top.per, &plan->per, is_shared && plan->limit != TOP_NO_LIMIT);
    bool *is_key = run_host_alloc(run, work->emitted.count, sizeof *is_key);
    if (!is_key)
        return;
    for (size_t i = 0; i < keys.count; i++)
        is_key[keys.outputs[i]] = true;

    struct feeding feeding;
    uint64_t row_bytes = project_row_bytes(projector) + top_row_bytes(&top) +
                         keys.count * (sizeof(union scalar) + 1);
    struct stage whole = run->stage;
    run_enter_stage(run, whole, 0, 0.5);
    feed_begin(run, &feeding, feed, row_bytes, project_quick_rows(run, projector));
    while (feed_next(run, &feeding)) {
        struct device_column kept = project_keep(run, projector, &feeding.slice);
        project_rows(run, projector, &feeding.slice, &kept, is_key, &keys.taker);
        top_feed(run, &top, &kept, feeding.offset, keys.columns, keys.columns + keys.order_count);
        for (size_t i = 0; i < keys.count; i++)
            column_release(run, &keys.columns[i]);
        column_release(run, &kept);
    }
    run_enter_stage(run, whole, 0.5, 0.9);
    struct device_column leaders = top_finish(run, &top);
    run_enter_stage(run, whole, 0.9, 1);
    project_rows(run, projector, feed, &leaders, work->wanted, work->taker);
}

static bool emit(struct run *run, const struct query_work *work, const struct feed *feed)
{
    const struct query_plan *plan = work->plan;
    struct projector projector = project_begin(run, feed, work->emitted);
    bool limits_each =
        plan->per.count > 0 || (feed->owner_count > 1 && plan->limit != TOP_NO_LIMIT);
    if (plan->limit > 0 && (plan->order.count > 0 || limits_each))
        emit_in_order(run, work, feed, &projector);
    else
        emit_slices(run, work, feed, &projector, plan->limit);
    return run_ok(run);
}

bool query_answer(struct run *run, const struct query_work *work)
{
    const struct query_plan *plan = work->plan;
    if (!query_has_groups(plan))
        return emit(run, work, &work->table);

    size_t calls = plan->calls.count;
    struct device_column columns[COUNT_OF(plan->group_variables)] = {0};
    struct feed groups = {
        .variables = plan->group_variables,
        .read_count = calls + 1 + plan->key_count,
        .columns = columns,
        .column_count = calls + 1 + plan->key_count,
        .owner_count = work->table.owner_count,
        .owner_variable = calls,
    };
    struct aggregation aggregation = plan->aggregation;
    aggregation.formulas = work->grouped;
    struct stage whole = run->stage;
    run_enter_stage(run, whole, 0, 0.8);
    if (!aggregate_rows(run, &aggregation, &work->table, columns, columns + calls + !plan->is_small,
                        &groups.rows))
        return false;
    run_enter_stage(run, whole, 0.8, 1);
    return emit(run, work, &groups);
}

void query_find_words(struct run *run, struct job *job)
{
    const struct query_plan *plan = job->plan;
    for (size_t i = 0; i < plan->output_count; i++) {
        struct output_form *form = &job->outputs[i].form;
        if (form->dtype == DTYPE_TEXT)
            form->words = expression_words(run, plan->outputs[i].expression);
    }
}

struct output_taker {
    struct column_taker taker;
    struct job *job;
};

static void take_output(struct run *run, struct column_taker *taker, size_t output,
                        struct device_column column)
{
    struct job *job = CONTAINER_OF(taker, struct output_taker, taker)->job;
    column.name = job->outputs[output].form.name;
    output_column(run, job, column);
}

bool query_answer_job(struct run *run, struct job *job, struct feed table)
{
    const struct query_plan *plan = job->plan;
    struct output_taker outputs = {{take_output}, job};
    bool *wanted = run_host_alloc(run, plan->output_count + 1, sizeof *wanted);
    if (!wanted)
        return false;
    for (size_t i = 0; i < plan->output_count; i++)
        wanted[i] = steps_want_output(job, plan->outputs[i].name);
    query_find_words(run, job);
    return query_answer(run, &(struct query_work){plan, table, plan->aggregation.formulas,
                                                  plan->emitted, wanted, &outputs.taker});
}

bool query_run(struct run *run, struct job *job)
{
    return query_answer_job(run, job, query_table(job->plan));
}

bool query_run_part(struct run *run, struct job *job, uint32_t part, uint32_t parts)
{
    const struct query_plan *plan = job->plan;
    struct feed table = query_table(plan);
    struct partial groups = aggregate_part(run, &plan->aggregation, &table, part, parts);
    return run_ok(run) && output_partial(run, job, groups.data, groups.length);
}

bool query_merge(struct run *run, struct job *job, const struct partial *partials, uint32_t parts)
{
    struct query_plan *plan = job->plan;
    plan->aggregation.partials = partials;
    plan->aggregation.parts = parts;
    return query_run(run, job);
}
