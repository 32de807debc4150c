/*
 * Compiles a query's expressions for the types and bounds of its columns. A small one is compiled
 * without the bounds, so that others of its shape can share its launches.
 */
#include <inttypes.h>

#include "kinds/query/query.h"
#include "ops/top.h"

enum {
    SMALL_WORD_BYTES = 64 * 1024
};

static bool compile(const struct query_plan *plan, struct expression *expression,
                    const struct variable *variables, size_t count, struct error *error)
{
    enum dialect dialect = plan->is_small ? DIALECT_SQL_SHARED : DIALECT_SQL;
    return expression_compile_for_rows(expression, dialect, variables, count, error) &&
           expression_check_dates(expression, error);
}

static bool compile_over_table(const struct query_plan *plan, struct expression *expression,
                               struct error *error)
{
    return compile(plan, expression, plan->variables, plan->variable_count, error);
}

static bool describe_columns(struct query_plan *plan, struct error *error)
{
    struct variable *end = plan->variables + plan->variable_count;
    uint64_t word_bytes = 0;
    for (const struct variable *column = plan->variables; column < end; column++) {
        if (!column->input)
            continue;
        if (!input_require_1d(column->input, error))
            return false;
        word_bytes += column->input->info.word_bytes;
    }
    plan->rows = plan->ruler->info.rows;
    plan->is_small = plan->rows <= QUERY_SMALL_ROWS && word_bytes <= SMALL_WORD_BYTES &&
                     plan->variable_count <= QUERY_MAX_READ;
    for (struct variable *column = plan->variables; column < end; column++) {
        const char *name = column->name;
        if (column->input)
            *column = feed_variable(column->input, !plan->is_small);
        column->name = name;
    }
    return true;
}

bool query_plan_owners(struct query_plan *plan, size_t count, struct error *error)
{
    struct variable owner = {.dtype = DTYPE_UINT32, .range = {0, (long double)count - 1}};
    plan->variables[plan->read_count] = plan->group_variables[plan->calls.count] = owner;
    return compile_over_table(plan, plan->row_owner, error) &&
           compile(plan, plan->group_owner, plan->group_variables, plan->calls.count + 1, error);
}

static bool check_arguments(const struct query_plan *plan, struct error *error)
{
    for (size_t i = 0; i < plan->calls.count; i++) {
        const struct aggregate_call *call = &plan->calls.calls[i];
        for (size_t which = 0; which < call->arity && aggregate_needs_numbers(call->op); which++) {
            struct expression *argument = plan->calls.arguments[call->arguments[which]];
            if (!dtype_is_number(expression_dtype(argument)))
                return expression_refuse(argument, SIZE_MAX, error,
                                         "this aggregate needs numbers; text and times have only "
                                         "count, count_distinct, min, max, first and last");
        }
    }
    return true;
}

static bool plan_groups(struct query_plan *plan, struct error *error)
{
    size_t count = 0;
    plan->grouped[count++] = plan->where;
    if (plan->is_small)
        plan->grouped[count++] = plan->row_owner;
    for (size_t i = 0; i < plan->key_count; i++)
        plan->grouped[count++] = plan->keys[i];
    for (size_t i = 0; i < plan->calls.argument_count; i++)
        plan->grouped[count++] = plan->calls.arguments[i];
    for (size_t i = 1; i < count; i++)
        if (!compile_over_table(plan, plan->grouped[i], error))
            return false;
    plan->aggregation = (struct aggregation){
        .formulas = {plan->grouped, count},
        .key_count = plan->is_small + plan->key_count,
        .calls = plan->calls.calls,
        .call_count = plan->calls.count,
        .keeps_empty = plan->key_count == 0,
    };

    uint64_t rows = plan->is_small ? QUERY_SMALL_ROWS : plan->rows;
    for (size_t i = 0; i < plan->calls.count; i++)
        plan->group_variables[i] = aggregation_result(&plan->aggregation, i, rows);
    for (size_t i = 0; i < plan->key_count; i++) {
        struct variable *key = &plan->group_variables[plan->calls.count + 1 + i], named = *key;
        *key = expression_result(plan->keys[i]);
        key->name = named.name;
        key->alias = named.alias;
    }
    return check_arguments(plan, error);
}

static bool plan_outputs(struct job *job, struct query_plan *plan, struct error *error)
{
    bool has_groups = query_has_groups(plan);
    bool keeps_all = !has_groups && !plan->where && plan->limit == TOP_NO_LIMIT;
    plan->emitted_list[0] = has_groups ? NULL : plan->where;
    for (size_t i = 0; i < plan->output_count; i++) {
        struct expression *expression = plan->emitted_list[1 + i] = plan->outputs[i].expression;
        if (has_groups ? !compile(plan, expression, plan->group_variables,
                                  plan->calls.count + 1 + plan->key_count, error)
                       : !compile_over_table(plan, expression, error))
            return false;
        struct variable result = expression_result(expression);
        struct output_form *form = &job->outputs[i].form;
        form->dtype = result.dtype;
        form->like =
            result.dtype == DTYPE_TEXT || result.dtype == DTYPE_TIMESTAMP ? result.input : NULL;
        form->keeps_blanks = result.dtype == DTYPE_TEXT;
        form->as_long_as = keeps_all ? plan->ruler : NULL;
    }
    plan->emitted_list[1 + plan->output_count] = has_groups ? plan->group_owner : plan->row_owner;
    plan->emitted = (struct formulas){plan->emitted_list, 1 + plan->output_count + plan->is_small};
    return true;
}

static void describe_formulas(struct bytes *shape, struct formulas formulas)
{
    for (size_t i = 0; i < formulas.count; i++)
        bytes_printf(shape, "%s;", formulas.list[i] ? expression_source(formulas.list[i]) : "");
}

static void describe_order(struct bytes *shape, const struct query_order *order)
{
    for (size_t i = 0; i < order->count; i++)
        bytes_printf(shape, "%zu %d,", order->keys[i].output, order->keys[i].is_descending);
    bytes_putc(shape, ';');
}

/* Jobs share a batch if they differ only in their rows, their words and their constants. */
static bool set_batch(struct job *job, const struct query_plan *plan, struct error *error)
{
    struct bytes shape = {0};
    for (size_t i = 0; i < plan->variable_count; i++) {
        const struct variable *column = &plan->variables[i];
        bytes_printf(&shape, "%td %d %d %d,", column->input ? column->input - job->inputs : -1,
                     column->dtype, column->has_present, column->blank_is_missing);
    }
    for (const struct aggregate_call *call = plan->calls.calls;
         call < plan->calls.calls + plan->calls.count; call++)
        bytes_printf(&shape, "%d %zu %zu %zu %a,", call->op, call->arity, call->arguments[0],
                     call->arguments[1], call->fraction);
    describe_formulas(&shape, plan->aggregation.formulas);
    describe_formulas(&shape, plan->emitted);
    describe_order(&shape, &plan->order);
    describe_order(&shape, &plan->per);
    bool ok = bytes_check(&shape, error);
    if (ok)
        job_set_batch(job, "%zu %" PRIu64 " %s", plan->key_count, plan->limit, shape.data);
    bytes_free(&shape);
    return ok;
}

bool query_plan(struct job *job, struct error *error)
{
    struct query_plan *plan = job->plan;
    if (!describe_columns(plan, error) || !query_plan_owners(plan, 1, error))
        return false;
    if (plan->where && (!compile_over_table(plan, plan->where, error) ||
                        !expression_check_is_number(plan->where, error)))
        return false;
    if ((query_has_groups(plan) && !plan_groups(plan, error)) || !plan_outputs(job, plan, error))
        return false;

    bool orders = plan->order.count > 0 || plan->per.count > 0;
    if (orders && !query_has_groups(plan) && plan->rows > TABLE_MAX_ROWS)
        return error_at(error, ERROR_TOO_LARGE, "table",
                        "order_by and per take %" PRIu64 " rows at most; split the table",
                        TABLE_MAX_ROWS);
    job->algorithm = plan->is_small           ? "small"
                     : query_has_groups(plan) ? "groups"
                     : orders                 ? "order"
                                              : "rows";
    struct feed table = query_table(plan);
    job->split_ms = query_has_groups(plan) && !plan->is_small
                        ? aggregation_split_ms(&plan->aggregation, &table)
                        : 0;
    return !plan->is_small || set_batch(job, plan, error);
}
