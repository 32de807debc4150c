/* Checks a reduce_by_key request, and works out what to read and how to fold it. */
#include "kinds/reduce_by_key/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"

/* In the order of enum fold_op. */
const char *const plan_ops[] = {"sum", "min", "max", "product", "count", "mean", NULL};

static bool asks_for_runs(const struct job *job)
{
    return strcmp(job_text(job, "group"), "runs") == 0;
}

static const char *key_name(const struct input *key)
{
    return key->name ? key->name : "keys";
}

static bool check_ops(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    unsigned ops[PLAN_MAX_FOLDS] = {FOLD_COMBINE};
    bool combines = job_has(job, "combine");
    bool listed = !combines && cJSON_IsArray(job_field(job, "op"));
    if (combines && job_has(job, "op"))
        return error_invalid(error, "combine", "combine takes the place of op; give only one");
    plan->fold_count = combines ? 1 : job_choices(job, "op", ops);
    for (size_t i = 0; i < plan->fold_count; i++) {
        if (ops[i] != FOLD_COUNT && !job_has(job, "values"))
            return error_invalid(error, "values", "values is required, unless op is count");
        plan->folds[i].op = ops[i];
        plan->fold_names[i] = listed ? plan_ops[ops[i]] : "values";
    }
    return true;
}

static bool check_keys(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    struct input *keys;
    plan->key_count = job_inputs(job, "keys", &keys);
    for (size_t k = 0; k < plan->key_count; k++) {
        plan->columns[k] = &keys[k];
        for (size_t i = 0; i < plan->fold_count; i++) {
            if (strcmp(key_name(&keys[k]), plan->fold_names[i]) == 0)
                return error_invalid(
                    error, keys[k].field,
                    "the result has another output named %s; give this key a different name",
                    plan->fold_names[i]);
        }
    }
    if (!job_has(job, "same_key"))
        return true;
    if (plan->key_count > 1)
        return error_invalid(error, "same_key", "same_key compares single keys; give one key");
    return !job_has(job, "group") || asks_for_runs(job) ||
           error_invalid(error, "group", "same_key compares neighbours, so group must be runs");
}

/* Parses an expression over `a` and `b`, if the job has that field. */
static bool check_pairwise(const struct job *job, const char *field, struct expression **expression,
                           struct error *error)
{
    const struct variable names[] = {{.name = "a"}, {.name = "b"}};
    if (!job_has(job, field))
        return true;
    *expression = expression_parse(job_text(job, field), field, error);
    return *expression && expression_check_names(*expression, names, 2, error);
}

bool plan_check(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    if (job_has(job, "columns") && !job_has(job, "where"))
        return error_invalid(error, "columns",
                             "columns gives names to where, which is missing; for several keys, "
                             "write \"keys\": {\"columns\": ...}");
    return check_ops(job, error) && check_keys(job, error) &&
           check_pairwise(job, "same_key", &plan->same_key, error) &&
           check_pairwise(job, "combine", &plan->combine, error) &&
           (!job_has(job, "where") || filter_check(&plan->filter, job, error));
}

static bool plan_folds(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    struct input *values = job_input(job, "values");
    const struct column_info none = {0};
    bool skip_nan = job_boolean(job, "skip_nan");
    plan->column_count = plan->key_count;
    for (size_t i = 0; i < plan->fold_count; i++) {
        enum fold_op op = plan->folds[i].op;
        if (op != FOLD_COUNT && op != FOLD_MIN && op != FOLD_MAX &&
            !input_require_numbers(values, error))
            return false;
        plan->folds[i] = fold_plan(op, values ? &values->info : &none, skip_nan);
        if (plan->folds[i].reads_values)
            plan->column_count = plan->key_count + 1;
    }
    plan->columns[plan->key_count] = values;
    return true;
}

/* The OpenCL function that reads a cell as the widened form of a type. */
static const char *cell_reader(enum dtype dtype)
{
    return dtype_is_float(dtype) ? "as_double" : dtype_is_signed(dtype) ? "as_long" : "as_ulong";
}

static bool take_source(char **source, struct bytes *text, struct error *error)
{
    free(*source);
    *source = text->data;
    return bytes_check(text, error);
}

static bool compile_pairwise(struct expression *expression, const char *function, enum dtype dtype,
                             struct input *input, struct error *error)
{
    const struct variable variables[] = {{"a", dtype, input}, {"b", dtype, input}};
    return expression_compile(expression, function, variables, 2, error);
}

static bool plan_same_key(struct plan *plan, struct error *error)
{
    enum dtype dtype = plan_dtype(plan, 0);
    if (!compile_pairwise(plan->same_key, "same_key", dtype, plan->columns[0], error))
        return false;
    struct bytes text = {0};
    bytes_printf(&text,
                 "%s#define SAME_KEY(constants, a, b) (same_key(constants, %s(a), %s(b)) != 0)\n",
                 expression_source(plan->same_key), cell_reader(dtype), cell_reader(dtype));
    return take_source(&plan->same_key_source, &text, error);
}

/* Its result goes back in as `a` or `b`, so integers take its type where that is wider. */
static bool plan_combine(struct plan *plan, struct error *error)
{
    enum dtype *result = &plan->folds[0].result;
    if (!compile_pairwise(plan->combine, "combine", *result, NULL, error))
        return false;
    enum dtype given = expression_dtype(plan->combine);
    if (dtype_is_integer(*result) && (given == DTYPE_UINT64 || dtype_is_float(given))) {
        *result = dtype_widened(given);
        if (!compile_pairwise(plan->combine, "combine", *result, NULL, error))
            return false;
    }
    struct bytes text = {0};
    bytes_printf(&text, "%s#define COMBINE %s\n#define AS_COMBINE %s\n",
                 expression_source(plan->combine), dtype_opencl_name(*result),
                 cell_reader(*result));
    return take_source(&plan->combine_source, &text, error);
}

/* KEEP is for small jobs, whose `cells` hold one variable after another. */
static bool plan_where(struct plan *plan, struct error *error)
{
    if (!filter_plan(&plan->filter, error))
        return false;
    struct bytes text = {0};
    bytes_printf(&text, "%s#define KEEP(constants, cells, rows) (where(constants",
                 expression_source(plan->filter.expression));
    for (size_t i = 0; i < plan->filter.count; i++)
        bytes_printf(&text, ", %s((cells)[%zu * (rows)])",
                     cell_reader(plan->filter.variables[i].dtype), i);
    bytes_puts(&text, ") != 0)\n");
    return take_source(&plan->keep_source, &text, error);
}

static bool is_sorted(const struct column_info *info)
{
    return info->sorted || (info->min.u == info->max.u && info->missing == 0);
}

bool plan_make(struct job *job, struct error *error)
{
    struct plan *plan = job->plan;
    for (size_t i = 0; i < job->input_count; i++) {
        if (!input_require_1d(&job->inputs[i], error) ||
            !input_require_same_rows(&job->inputs[i], plan->columns[0], error))
            return false;
    }
    if (!plan_folds(job, error) || (plan->same_key && !plan_same_key(plan, error)) ||
        (plan->combine && !plan_combine(plan, error)) ||
        (plan->filter.expression && !plan_where(plan, error)))
        return false;

    plan->rows = plan->columns[0]->info.rows;
    plan->in_runs = plan->same_key || asks_for_runs(job) ||
                    (plan->key_count == 1 && is_sorted(&plan->columns[0]->info));
    if (!plan->in_runs && plan->rows > SELECTION_MAX_ROWS)
        return error_at(
            error, ERROR_TOO_LARGE, "keys",
            "unsorted keys may have %llu rows at most; group them in parts, or give sorted ones",
            (unsigned long long)SELECTION_MAX_ROWS);
    if (plan->rows <= PLAN_SMALL_ROWS)
        job_set_batch(job, "small%s%s%s", plan_source(plan->keep_source),
                      plan_source(plan->same_key_source), plan_source(plan->combine_source));
    job->algorithm = job->batch_key ? "small" : plan->in_runs ? "runs" : NULL;
    return true;
}

void plan_release(struct job *job)
{
    struct plan *plan = job->plan;
    filter_free(&plan->filter);
    expression_free(plan->same_key);
    expression_free(plan->combine);
    free(plan->keep_source);
    free(plan->same_key_source);
    free(plan->combine_source);
}

struct outputs plan_open_outputs(struct run *run, struct job *job)
{
    const struct plan *plan = job->plan;
    struct outputs outputs = {0};
    for (size_t k = 0; k < plan->key_count; k++)
        outputs.keys[k] = output_open_like(run, job, key_name(plan->columns[k]), plan->columns[k]);
    for (size_t i = 0; i < plan->fold_count; i++) {
        enum dtype dtype = plan->folds[i].result;
        const struct dictionary *words =
            dtype == DTYPE_TEXT ? input_dictionary(run, plan->columns[plan->key_count]) : NULL;
        outputs.folds[i] = output_open(run, job, plan->fold_names[i], dtype, words);
    }
    return outputs;
}
