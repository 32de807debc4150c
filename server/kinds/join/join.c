#include "kinds/join/join.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "column/widening.h"

static const char *const side_names[] = {"a", "b"};
static const char *const how_names[] = {"inner", "left", "full", "semi", "anti", NULL};

/* A key's name on a side, from its item in `on`. */
static const char *key_name(const cJSON *item, enum side side)
{
    return side == SIDE_A && item->string ? item->string : item->valuestring;
}

static bool check_on(const cJSON *on, struct error *error)
{
    int count = cJSON_IsArray(on) || cJSON_IsObject(on) ? cJSON_GetArraySize(on) : 0;
    bool is_valid = cJSON_IsString(on) || (count >= 1 && count <= JOIN_MAX_KEYS);
    for (const cJSON *item = on->child; item; item = item->next)
        is_valid &= cJSON_IsString(item);
    return is_valid ||
           error_invalid(error, "on",
                         "on must list 1 to %d key columns, as in [\"id\"], or map a's names to "
                         "b's, as in {\"customer\": \"id\"}",
                         JOIN_MAX_KEYS);
}

/* A lone array without a name is the key, whatever that is called. NULL after refusing. */
static struct input *find_key(struct job *job, enum side side, const char *name,
                              struct error *error)
{
    const char *names[JOB_MAX_TABLE_COLUMNS];
    struct input *columns;
    size_t count = job_inputs(job, side_names[side], &columns);
    for (size_t i = 0; i < count; i++) {
        names[i] = columns[i].name;
        if (!names[i] || strcmp(names[i], name) == 0)
            return &columns[i];
    }
    error_fill(error, ERROR_INVALID_REQUEST, "on",
               "%s has no column \"%.200s\"; the nearest name is \"%.200s\"", side_names[side],
               name, nearest_name(name, names, count));
    return NULL;
}

static bool add_key(struct job *job, const char *a_name, const char *b_name, struct error *error)
{
    struct join_plan *plan = job->plan;
    struct input *a = find_key(job, SIDE_A, a_name, error);
    struct input *b = a ? find_key(job, SIDE_B, b_name, error) : NULL;
    if (!b)
        return false;
    if (plan->key_count > 0 && (!a->name || !b->name))
        return error_invalid(error, "on", "%s is one array, so on can name only one key",
                             a->name ? "b" : "a");
    for (size_t i = 0; i < plan->key_count; i++) {
        if (plan->columns[i].sources[SIDE_A] == a)
            return error_invalid(error, "on", "on names \"%.200s\" twice; name it once", a_name);
    }
    if (!a_name[0] || (!a->name && strlen(a_name) > 200))
        return error_invalid(error, "on", "each name in on must be 1 to 200 bytes long");
    char *name = strdup(a_name);
    if (!name)
        return error_memory(error);
    plan->columns[plan->column_count++] = (struct join_column){name, {a, b}};
    plan->key_count++;
    return true;
}

static bool add_keys(struct job *job, const cJSON *on, struct error *error)
{
    if (cJSON_IsString(on))
        return add_key(job, on->valuestring, on->valuestring, error);
    for (const cJSON *item = on->child; item; item = item->next) {
        if (!add_key(job, key_name(item, SIDE_A), key_name(item, SIDE_B), error))
            return false;
    }
    return true;
}

static bool is_key(const struct join_plan *plan, enum side side, const struct input *input)
{
    for (size_t i = 0; i < plan->key_count; i++) {
        if (plan->columns[i].sources[side] == input)
            return true;
    }
    return false;
}

/* Whether a side's column meets one of its name from the other side, in the result. */
static bool has_namesake(const struct job *job, enum side side, const char *name)
{
    const struct join_plan *plan = job->plan;
    struct input *others;
    size_t count = join_takes_from_b(plan) ? job_inputs(job, side_names[!side], &others) : 0;
    for (size_t i = 0; i < count; i++) {
        const char *other = others[i].name ? others[i].name : plan->columns[0].name;
        if (strcmp(other, name) == 0)
            return side == SIDE_B || !is_key(plan, SIDE_B, &others[i]);
    }
    return false;
}

static bool add_other_columns(struct job *job, enum side side, struct error *error)
{
    struct join_plan *plan = job->plan;
    struct input *columns;
    size_t count = job_inputs(job, side_names[side], &columns);
    for (struct input *input = columns; input < columns + count; input++) {
        input->may_be_missing = true;
        if (is_key(plan, side, input))
            continue;
        if (side == SIDE_B && !join_takes_from_b(plan)) {
            input->is_unused = true;
            continue;
        }
        const char *suffix = !has_namesake(job, side, input->name) ? "" : side ? "_b" : "_a";
        char *name;
        if (asprintf(&name, "%s%s", input->name, suffix) < 0)
            return error_memory(error);
        struct join_column *column = &plan->columns[plan->column_count++];
        column->name = name;
        column->sources[side] = input;
    }
    return true;
}

static bool declare_outputs(struct job *job, struct error *error)
{
    const struct join_plan *plan = job->plan;
    for (size_t i = 0; i < plan->column_count; i++) {
        const struct join_column *column = &plan->columns[i];
        struct input *source = column->sources[column->sources[SIDE_A] ? SIDE_A : SIDE_B];
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(plan->columns[earlier].name, column->name) == 0)
                return error_invalid(error, source->field,
                                     "the result would have two columns called \"%.200s\"; rename "
                                     "one, by giving its table as {\"columns\": {...}}",
                                     column->name);
        }
        output_declare(job, (struct output_form){.name = column->name, .like = source});
    }
    return true;
}

static bool check(struct job *job, struct error *error)
{
    struct join_plan *plan = job->plan;
    const cJSON *on = job_field(job, "on");
    plan->how = job_choice(job, "how");
    if (!check_on(on, error))
        return false;
    if (job_awaits_table(job))
        return true;
    plan->columns = calloc(job->input_count, sizeof *plan->columns);
    if (!plan->columns)
        return error_memory(error);
    return add_keys(job, on, error) && add_other_columns(job, SIDE_A, error) &&
           add_other_columns(job, SIDE_B, error) && declare_outputs(job, error);
}

static bool check_key_types(const struct join_column *key, struct error *error)
{
    const struct input *a = key->sources[SIDE_A], *b = key->sources[SIDE_B];
    enum dtype a_type = a->info.dtype, b_type = b->info.dtype;
    if (column_has_no_values(&a->info) || column_has_no_values(&b->info))
        return true; /* a file cannot show the type of a column that is all blank */
    if (dtype_is_time(a_type) && dtype_is_time(b_type))
        return !a->info.time_zone[0] == !b->info.time_zone[0] ||
               error_invalid(error, "on", "%.200s has a time zone and %.200s none; give both one",
                             (a->info.time_zone[0] ? a : b)->field,
                             (a->info.time_zone[0] ? b : a)->field);
    return a_type == b_type || (dtype_is_number(a_type) && dtype_is_number(b_type)) ||
           error_invalid(error, "on",
                         "%.200s is %s and %.200s is %s, which cannot be equal; upload both as one "
                         "type, with dtype.COLUMN=",
                         a->field, dtype_name(a_type), b->field, dtype_name(b_type));
}

/* A full join's key has values from both sides. */
static bool widen_key(struct job *job, const struct join_column *key, struct error *error)
{
    struct input *a = key->sources[SIDE_A], *b = key->sources[SIDE_B];
    struct output_form *form = output_form(job, key->name);
    struct column_info both;
    if (!widening_describe(&a->info, &b->info, &both, error))
        return error_at(error, ERROR_OVERFLOW, "on",
                        "no one type holds every value of %.200s (%s) and %.200s (%s) exactly, as "
                        "a full join's key must; join each way with left, or upload both as text",
                        a->field, dtype_name(a->info.dtype), b->field, dtype_name(b->info.dtype));
    bool is_like_a = column_types_agree(&both, &a->info) &&
                     both.keeps_blanks == a->info.keeps_blanks &&
                     !both.time_zone[0] == !a->info.time_zone[0];
    form->dtype = both.dtype;
    form->like = dtype_is_number(both.dtype) ? NULL : is_like_a ? a : b;
    form->has_unsettled_type =
        !column_types_agree(&a->info, &b->info) && MIN(a->known, b->known) < KNOWN_ALL;
    return true;
}

static bool plan_job(struct job *job, struct error *error)
{
    struct join_plan *plan = job->plan;
    for (const struct input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (!input->is_unused && input->info.width > 0)
            return error_invalid(error, input->field,
                                 "%.200s must be one-dimensional, so no bit codes; leave it out, "
                                 "by giving its table as {\"columns\": {...}}",
                                 input->field);
    }
    for (size_t i = 0; i < plan->key_count; i++) {
        if (!check_key_types(&plan->columns[i], error))
            return false;
        if (plan->how == HOW_FULL && !widen_key(job, &plan->columns[i], error))
            return false;
    }
    for (enum side side = SIDE_A; side <= SIDE_B; side++)
        plan->rows[side] = plan->columns[0].sources[side]->info.rows;
    plan->indexed = plan->rows[SIDE_A] < plan->rows[SIDE_B] ? SIDE_A : SIDE_B;
    if (plan->rows[join_takes_from_b(plan) ? SIDE_B : plan->indexed] > TABLE_MAX_ROWS)
        return error_at(error, ERROR_TOO_LARGE, "b",
                        "b may have %" PRIu64 " rows at most; split it, or make it a",
                        TABLE_MAX_ROWS);
    return true;
}

static void release(struct job *job)
{
    struct join_plan *plan = job->plan;
    for (size_t i = 0; i < plan->column_count; i++) {
        free(plan->columns[i].name);
        dictionary_free(&plan->columns[i].words);
    }
    free(plan->columns);
}

const struct kind join_kind = {
    .name = "join",
    .summary = "Pairs the rows of two tables whose keys are equal.",
    .params =
        (const struct param[]){
            {.name = "a",
             .type = PARAM_TABLE,
             .help = "The table whose order the result follows.",
             .required = true},
            {.name = "b", .type = PARAM_TABLE, .help = "The other table.", .required = true},
            {.name = "on",
             .type = PARAM_JSON,
             .help = "The key: a column's name, a list of them, or an object that maps a's names "
                     "to b's.",
             .required = true,
             .schema = "{\"oneOf\":[{\"type\":\"string\"},"
                       "{\"type\":\"array\",\"minItems\":1,\"maxItems\":16,"
                       "\"items\":{\"type\":\"string\"}},"
                       "{\"type\":\"object\",\"minProperties\":1,\"maxProperties\":16,"
                       "\"additionalProperties\":{\"type\":\"string\"}}]}"},
            {.name = "how",
             .type = PARAM_CHOICE,
             .help = "Gives the matching pairs; those and a's other rows; those and b's too; or "
                     "just a's rows with a match, or without one.",
             .fallback = "inner",
             .choices = how_names},
            {.name = "max_rows",
             .type = PARAM_COUNT,
             .help = "Fail if the result would have more rows. By default 100,000,000, or as many "
                     "as the longer table.",
             .max = INT64_MAX},
            {0},
        },
    .example = "{\"kind\":\"join\",\"a\":{\"columns\":{\"id\":[3,1,2],\"billed\":[30,10,20]}},"
               "\"b\":{\"columns\":{\"id\":[1,3,3],\"paid\":[10,25,5]}},\"on\":[\"id\"]}",
    .example_result = "{\"id\":[3,3,1],\"billed\":[30,30,10],\"paid\":[25,5,10]}",
    .plan_size = sizeof(struct join_plan),
    .check = check,
    .plan = plan_job,
    .release = release,
    .run = join_run,
};
