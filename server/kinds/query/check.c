/* Reads a query's fields, and finds the column or the output that each name in them stands for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "kinds/query/query.h"
#include "ops/top.h"

enum {
    LONGEST_NAME = 200
};

/* A lone text stands for a list of one. */
static const cJSON *first_item(const cJSON *field)
{
    return !field || cJSON_IsString(field) ? field : field->child;
}

#define EACH_ITEM(item, field)                            \
    for (const cJSON *(item) = first_item(field); (item); \
         (item) = (item) == (field) ? NULL : (item)->next)

static bool check_shape(const struct job *job, const char *name, bool takes_expressions,
                        size_t most, struct error *error)
{
    const cJSON *field = job_field(job, name);
    bool is_valid = !field || cJSON_IsString(field) || cJSON_IsArray(field) ||
                    (takes_expressions && cJSON_IsObject(field));
    size_t count = 0;
    EACH_ITEM(item, field)
    {
        is_valid &= cJSON_IsString(item);
        count++;
    }
    if (!is_valid)
        return error_invalid(error, name, "%s must be a list of names, as in [\"city\"]%s", name,
                             takes_expressions ? ", or an object of named expressions, as in "
                                                 "{\"month\": \"month(day)\"}"
                                               : "");
    return count <= most ||
           error_at(error, ERROR_TOO_LARGE, name, "%s may have %zu items at most", name, most);
}

/* Its expression is left for the caller. NULL after refusing. */
static struct query_output *add_output(struct query_plan *plan, const char *name, char *field,
                                       struct error *error)
{
    struct query_output *output = &plan->outputs[plan->output_count++];
    *output = (struct query_output){name, field};
    if (!field) {
        (void)error_memory(error);
        return NULL;
    }
    for (const struct query_output *other = plan->outputs; other < output; other++) {
        if (strcmp(other->name, name) == 0) {
            error_fill(error, ERROR_INVALID_REQUEST, field,
                       "%s: the result already has \"%.200s\", from %s; leave this out, or give it "
                       "another name",
                       field, name, other->field);
            return NULL;
        }
    }
    return output;
}

/* An item of `by` or `select`, as in "select.total" or "by[1]". */
static struct query_output *add_item(struct query_plan *plan, const cJSON *field, const cJSON *item,
                                     size_t index, struct error *error)
{
    char *place;
    bool is_named = cJSON_IsObject(field);
    if (is_named && (!item->string[0] || strlen(item->string) > LONGEST_NAME)) {
        error_fill(error, ERROR_INVALID_REQUEST, field->string,
                   "each name in %s must be 1 to %d bytes long", field->string, LONGEST_NAME);
        return NULL;
    }
    int length = is_named ? asprintf(&place, "%s.%s", field->string, item->string)
                          : asprintf(&place, "%s[%zu]", field->string, index);
    return add_output(plan, is_named ? item->string : item->valuestring, length < 0 ? NULL : place,
                      error);
}

/* A list has names. So has an object, as in {"unit price": "unit price"}, beside expressions. */
static bool is_column_name(const struct job *job, const cJSON *field, const cJSON *item)
{
    if (!cJSON_IsObject(field))
        return true;
    if (strcmp(item->string, item->valuestring) != 0)
        return false;
    for (const struct input *input = job->inputs; input < job->inputs + job->input_count; input++)
        if (input->name && strcmp(input->name, item->string) == 0)
            return true;
    return job_awaits_table(job);
}

static bool parse_by(const struct job *job, const cJSON *by, struct error *error)
{
    struct query_plan *plan = job->plan;
    EACH_ITEM(item, by)
    {
        struct query_output *output = add_item(plan, by, item, plan->key_count, error);
        if (!output)
            return false;
        struct expression *key = is_column_name(job, by, item)
                                     ? expression_of_name(output->name, output->field, error)
                                     : expression_parse(item->valuestring, output->field, error);
        if (!key)
            return false;
        plan->keys[plan->key_count++] = key;
        if (!(output->expression = expression_of_name(output->name, output->field, error)))
            return false;
    }
    return true;
}

static bool parse_select(const struct job *job, const cJSON *select, struct error *error)
{
    struct query_plan *plan = job->plan;
    EACH_ITEM(item, select)
    {
        struct query_output *output =
            add_item(plan, select, item, plan->output_count - plan->key_count, error);
        if (!output)
            return false;
        output->expression = is_column_name(job, select, item)
                                 ? expression_of_name(output->name, output->field, error)
                                 : expression_parse_aggregates(item->valuestring, output->field,
                                                               &plan->calls, error);
        if (!output->expression)
            return false;
    }
    return true;
}

static bool select_all(struct query_plan *plan, struct error *error)
{
    for (size_t i = 0; i < plan->variable_count; i++) {
        const char *name = plan->variables[i].name;
        struct query_output *output = add_output(plan, name, strdup("select"), error);
        if (!output || !(output->expression = expression_of_name(name, output->field, error)))
            return false;
    }
    return true;
}

static size_t find_output(const struct query_plan *plan, const char *name)
{
    size_t found = 0;
    while (found < plan->output_count && strcmp(plan->outputs[found].name, name) != 0)
        found++;
    return found;
}

static bool refuse_output(const struct query_plan *plan, const char *field, size_t index,
                          const char *name, struct error *error)
{
    const char *names[QUERY_MAX_KEYS + JOB_MAX_TABLE_COLUMNS];
    char place[32];
    for (size_t i = 0; i < plan->output_count; i++)
        names[i] = plan->outputs[i].name;
    snprintf(place, sizeof place, "%s[%zu]", field, index);
    return error_invalid(error, place,
                         "%s: \"%.200s\" is no output, and the nearest is \"%.200s\"; %s takes the "
                         "names that by and select give",
                         place, name, nearest_name(name, names, plan->output_count), field);
}

static bool parse_order(const struct job *job, const char *field, bool may_descend,
                        struct query_order *order, struct error *error)
{
    const struct query_plan *plan = job->plan;
    const cJSON *list = job_field(job, field);
    EACH_ITEM(item, list)
    {
        const char *name = item->valuestring;
        bool descends =
            may_descend && name[0] == '-' && find_output(plan, name) == plan->output_count;
        size_t output = find_output(plan, name + descends);
        if (output == plan->output_count)
            return refuse_output(plan, field, order->count, name + descends, error);
        order->keys[order->count].output = output;
        order->keys[order->count++].is_descending = descends;
    }
    return true;
}

static bool check_orders(const struct job *job, struct error *error)
{
    struct query_plan *plan = job->plan;
    if (!parse_order(job, "order_by", true, &plan->order, error) ||
        !parse_order(job, "per", false, &plan->per, error))
        return false;

    /* Groups ascend by their keys anyway. */
    bool is_given = plan->order.count <= plan->key_count;
    for (size_t i = 0; i < plan->order.count; i++)
        is_given &= plan->order.keys[i].output == i && !plan->order.keys[i].is_descending;
    if (is_given)
        plan->order.count = 0;
    return true;
}

/* The expressions that look at the table's rows. Returns how many. */
static size_t list_row_expressions(const struct query_plan *plan, struct expression **list)
{
    size_t count = 0;
    if (plan->where)
        list[count++] = plan->where;
    for (size_t i = 0; i < plan->key_count; i++)
        list[count++] = plan->keys[i];
    for (size_t i = 0; i < plan->calls.argument_count; i++)
        list[count++] = plan->calls.arguments[i];
    for (size_t i = 0; i < plan->output_count && !query_has_groups(plan); i++)
        list[count++] = plan->outputs[i].expression;
    return count;
}

/* A key goes by its output's name and, if it is a column and that is free, by the column's too. */
static void name_keys(struct query_plan *plan, struct variable *keys)
{
    for (size_t i = 0, column; i < plan->key_count; i++) {
        keys[i].name = plan->outputs[i].name;
        if (expression_is_variable(plan->keys[i], &column) &&
            find_output(plan, plan->variables[column].name) >= plan->key_count)
            keys[i].alias = plan->variables[column].name;
    }
}

/* Beside aggregates, a column is known only to be refused in the right words. */
static bool check_group_names(struct query_plan *plan, struct error *error)
{
    size_t own = plan->calls.count + 1 + plan->key_count, all = own + plan->variable_count;
    name_keys(plan, plan->group_variables + plan->calls.count + 1);
    struct variable *variables = calloc(all, sizeof *variables);
    if (!variables)
        return error_memory(error);
    memcpy(variables, plan->group_variables, own * sizeof *variables);
    memcpy(variables + own, plan->variables, plan->variable_count * sizeof *variables);

    bool ok = true;
    for (size_t i = 0; i < plan->output_count && ok; i++) {
        struct expression *expression = plan->outputs[i].expression;
        ok = expression_check_names(expression, variables, all, error);
        for (size_t column = own; column < all && ok; column++)
            if (expression_uses(expression, column))
                ok = expression_refuse(expression, column, error,
                                       "a group has many values of this column; put it in by, or "
                                       "inside an aggregate such as first() or max()");
    }
    free(variables);
    return ok;
}

enum use {
    USE_NONE,
    USE_PASSED,
    USE_READ
};

static bool find_uses(const struct query_plan *plan, enum use *uses, struct error *error)
{
    struct expression *list[1 + QUERY_MAX_KEYS + MAX_AGGREGATES + JOB_MAX_TABLE_COLUMNS];
    size_t count = list_row_expressions(plan, list), column;
    for (size_t i = 0; i < count; i++) {
        if (!expression_check_names(list[i], plan->variables, plan->variable_count, error))
            return false;
        if (!query_has_groups(plan) && list[i] != plan->where &&
            expression_is_variable(list[i], &column)) {
            uses[column] = MAX(uses[column], USE_PASSED);
            continue;
        }
        for (column = 0; column < plan->variable_count; column++)
            if (expression_uses(list[i], column))
                uses[column] = USE_READ;
    }
    return true;
}

/* Keeps the columns that are used, in their final order. */
static bool arrange_variables(struct query_plan *plan, enum use *uses, struct error *error)
{
    struct variable *all = plan->variables, *kept = calloc(plan->variable_count + 1, sizeof *kept);
    size_t count = 0;
    if (!kept)
        return error_memory(error);
    for (size_t i = 0; i < plan->variable_count; i++)
        if (uses[i] == USE_READ)
            kept[count++] = all[i];
    plan->read_count = count++;
    for (size_t i = 0; i < plan->variable_count; i++)
        if (uses[i] == USE_PASSED)
            kept[count++] = all[i];

    plan->ruler = all[0].input;
    for (size_t i = 0; i < count; i++) {
        if (kept[i].input) {
            plan->ruler = kept[i].input;
            kept[i].input->is_unused = false;
        }
    }
    plan->ruler->is_unused = false;
    plan->variables = kept;
    plan->variable_count = count;
    free(all);
    return plan->read_count <= QUERY_MAX_READ ||
           error_at(error, ERROR_TOO_LARGE, "table",
                    "a query's expressions may read %d columns, and these read %zu; make two "
                    "queries of it",
                    QUERY_MAX_READ, plan->read_count);
}

static bool check_computed(const struct query_plan *plan, struct error *error)
{
    size_t computed = 0, variable;
    for (size_t i = 0; i < plan->output_count; i++)
        computed += !expression_is_variable(plan->outputs[i].expression, &variable);
    return computed <= PROJECT_MAX_COMPUTED ||
           error_at(error, ERROR_TOO_LARGE, "select",
                    "select may work out %d expressions, beside the columns that it passes on",
                    PROJECT_MAX_COMPUTED);
}

static bool list_columns(struct job *job, struct error *error)
{
    struct query_plan *plan = job->plan;
    if (!(plan->variables = calloc(job->input_count, sizeof *plan->variables)))
        return error_memory(error);
    for (struct input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        input->may_be_missing = input->is_unused = true;
        plan->variables[plan->variable_count++] =
            (struct variable){.name = input->name ? input->name : "x", .input = input};
    }
    return true;
}

/* All that can be checked without the table. */
static bool parse_fields(struct job *job, struct error *error)
{
    struct query_plan *plan = job->plan;
    const cJSON *by = job_field(job, "by"), *select = job_field(job, "select");
    if (!check_shape(job, "by", true, QUERY_MAX_KEYS, error) ||
        !check_shape(job, "select", true, JOB_MAX_TABLE_COLUMNS, error) ||
        !check_shape(job, "order_by", false, QUERY_MAX_KEYS, error) ||
        !check_shape(job, "per", false, QUERY_MAX_KEYS, error))
        return false;
    if (select && !first_item(select) && !first_item(by))
        return error_invalid(error, "select", "select is empty; leave it out for every column");
    if (first_item(job_field(job, "per")) && !job_has(job, "limit"))
        return error_invalid(error, "per", "per says what limit counts; give a limit too");
    plan->limit = job_has(job, "limit") ? job_count(job, "limit") : TOP_NO_LIMIT;

    size_t most = 2 + (size_t)cJSON_GetArraySize(by) + (size_t)cJSON_GetArraySize(select);
    if (!(plan->outputs = calloc(MAX(most, job->input_count), sizeof *plan->outputs)))
        return error_memory(error);
    if (job_has(job, "where") &&
        !(plan->where = expression_parse(job_text(job, "where"), "where", error)))
        return false;
    return parse_by(job, by, error) && parse_select(job, select, error);
}

bool query_check(struct job *job, struct error *error)
{
    struct query_plan *plan = job->plan;
    enum use uses[JOB_MAX_TABLE_COLUMNS] = {USE_NONE};
    if (!parse_fields(job, error))
        return false;
    if (job_awaits_table(job))
        return plan->output_count == 0 || check_orders(job, error);
    if (!list_columns(job, error) || (plan->output_count == 0 && !select_all(plan, error)))
        return false;
    if (!find_uses(plan, uses, error) ||
        (query_has_groups(plan) && !check_group_names(plan, error)))
        return false;
    if (!check_computed(plan, error) || !check_orders(job, error) ||
        !arrange_variables(plan, uses, error))
        return false;
    for (size_t i = 0; i < plan->output_count; i++)
        output_declare(job, (struct output_form){.name = plan->outputs[i].name});

    plan->row_owner = expression_of_variable(plan->read_count, "table", error);
    plan->group_owner = expression_of_variable(plan->calls.count, "table", error);
    plan->emitted_list = calloc(plan->output_count + 2, sizeof *plan->emitted_list);
    return (plan->row_owner && plan->group_owner && plan->emitted_list) || error_memory(error);
}

void query_release(struct job *job)
{
    struct query_plan *plan = job->plan;
    for (size_t i = 0; i < plan->output_count; i++) {
        expression_free(plan->outputs[i].expression);
        free(plan->outputs[i].field);
    }
    for (size_t i = 0; i < plan->key_count; i++)
        expression_free(plan->keys[i]);
    for (size_t i = 0; i < plan->calls.argument_count; i++)
        expression_free(plan->calls.arguments[i]);
    expression_free(plan->where);
    expression_free(plan->row_owner);
    expression_free(plan->group_owner);
    free(plan->variables);
    free(plan->outputs);
    free(plan->emitted_list);
}
