#include "ops/aggregate/groups.h"

static bool may_overflow(const struct measure *measure)
{
    return measure->op == AGGREGATE_SUM && (measure->value & CELL_IS_WIDE) &&
           !(measure->result_type & TYPE_IS_FLOAT);
}

static void check_sums(struct run *run, const struct groups *groups, struct buffer *overflowed)
{
    const struct aggregation *aggregation = groups->aggregation;
    uint32_t number = 0;
    if (!run_read(run, overflowed, 0, sizeof number, &number) || number-- == 0)
        return;
    const char *field = expression_field(
        aggregation_argument(aggregation, aggregation->calls[number].arguments[0]));
    error_fill(&run->error, ERROR_OVERFLOW, field,
               "%s: a sum does not fit %s; to work in floats, multiply by 1.0 first", field,
               dtype_name(aggregation_result(aggregation, number, 0).dtype));
}

static void finish(struct run *run, struct groups *groups, struct device_column *columns)
{
    const struct aggregation *aggregation = groups->aggregation;
    struct buffer *overflowed = NULL;
    for (size_t i = 0; i < aggregation->call_count; i++) {
        struct variable result = aggregation_result(aggregation, i, groups->feed->rows);
        if (!overflowed && may_overflow(&groups->measures[i]))
            overflowed = alloc_cells(run, 1);
        columns[i] = column_of_variable(run, &result, groups->count);
        struct argument own[] = {arg_buffer(columns[i].buffer), arg_buffer(columns[i].present),
                                 arg_buffer(overflowed)};
        if (aggregation->calls[i].op == AGGREGATE_QUANTILE)
            holistic_quantile(run, groups, i, columns[i].buffer);
        else if (aggregation->calls[i].op == AGGREGATE_COUNT_DISTINCT)
            holistic_count_distinct(run, groups, i, columns[i].buffer);
        else
            measures_launch(run, groups, "finish", i, own, COUNT_OF(own));
    }
    if (overflowed)
        check_sums(run, groups, overflowed);
    run_release(run, overflowed);
}

bool aggregate_rows(struct run *run, const struct aggregation *aggregation, const struct feed *feed,
                    struct device_column *results, struct device_column *keys, uint64_t *count)
{
    struct groups groups = {.aggregation = aggregation, .feed = feed};
    struct pass first = {.target = "slot"};
    struct faults faults;
    struct stage whole = run->stage;
    measures_plan(&groups, &first);
    run_enter_stage(run, whole, 0, 0.7);
    bool goes_on = aggregation->parts ? parts_merge(run, &groups, &first, &faults)
                                      : groups_find(run, &groups, &first, &faults);
    pass_free(run, &first);

    run_enter_stage(run, whole, 0.7, 0.7);
    goes_on = goes_on && groups_list(run, &groups, keys);
    if (goes_on && groups.count > 0) {
        measures_refine(run, &groups, &faults);
        finish(run, &groups, results);
    }
    sorted_rows_free(run, &groups);
    run->stage = whole;

    *count = groups.count;
    column_release(run, &groups.slots);
    run_release(run, groups.table);
    run_release(run, groups.numbers);
    run_release(run, groups.later);
    run_release(run, groups.sent_measures);
    return goes_on && run_ok(run);
}
