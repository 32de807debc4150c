#include "engine/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "engine/param.h"

/* The new input's field is the formatted text. NULL if there is no memory for it. */
PRINTF_LIKE(4)
static struct input *add_input(struct job *job, const struct param *param, cJSON *node,
                               const char *format, ...)
{
    struct bytes path = {0};
    if (job->place[0])
        bytes_printf(&path, "%s.", job->place);
    size_t place_length = path.length;
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(&path, format, arguments);
    va_end(arguments);
    struct input *grown =
        path.failed ? NULL : reallocarray(job->inputs, job->input_count + 1, sizeof *grown);
    if (!grown) {
        bytes_free(&path);
        return NULL;
    }
    job->inputs = grown;
    struct input *input = &grown[job->input_count++];
    *input = (struct input){
        .param = param->name,
        .field = path.data + place_length,
        .path = path.data,
        .node = node,
        .reference = cJSON_IsString(node) ? strdup(node->valuestring) : NULL,
    };
    return input->reference || !cJSON_IsString(node) ? input : NULL;
}

static bool add_columns(struct job *job, const struct param *param, const char *path,
                        const cJSON *columns, struct error *error)
{
    int count = cJSON_IsObject(columns) ? cJSON_GetArraySize(columns) : 0;
    int most = param->type == PARAM_TABLE ? JOB_MAX_TABLE_COLUMNS : JOB_MAX_COLUMNS;
    if (count < 1 || count > most)
        return error_invalid(error, path,
                             "%s must name 1 to %d arrays, as in {\"year\": \"sales.csv:year\"}",
                             path, most);
    cJSON *column;
    cJSON_ArrayForEach (column, columns) {
        if (!column->string[0] || strlen(column->string) > 200)
            return error_invalid(error, path, "each name in %s must be 1 to 200 bytes long", path);
        struct input *input = add_input(job, param, column, "%s.%s", path, column->string);
        if (!input)
            return error_memory(error);
        input->name = column->string;
    }
    return true;
}

/* Each column of the table that `node` names is an input, whose field is PARAM:COLUMN. */
static bool add_table_columns(struct job *job, const struct param *param, cJSON *node,
                              const struct bytes *names, struct error *error)
{
    size_t count = 0;
    for (const char *name = names->data; name < names->data + names->length;
         name += strlen(name) + 1) {
        if (++count > JOB_MAX_TABLE_COLUMNS)
            return error_at(error, ERROR_TOO_LARGE, param->name,
                            "%s has more than %d columns; choose some, as {\"columns\": {...}}",
                            param->name, JOB_MAX_TABLE_COLUMNS);
        struct input *input = add_input(job, param, node, "%s:%s", param->name, name);
        char *reference;
        if (!input || asprintf(&reference, "%s:%s", node->valuestring, name) < 0)
            return error_memory(error);
        free(input->reference);
        input->reference = reference;
        input->name = strchr(reference, ':') + 1;
    }
    return true;
}

/* The input that has just been added names a table, or a column of one, or an array. */
static bool expand_table(struct job *job, const struct param *param, struct error *error)
{
    struct input *table = &job->inputs[job->input_count - 1];
    const char *colon = strchr(table->reference, ':');
    if (colon) {
        table->name = colon + 1;
        return true;
    }
    struct table_listing listing = {0};
    if (!job->lister->list(job->lister, table, &listing, error) ||
        !bytes_check(&listing.names, error)) {
        bytes_free(&listing.names);
        return error_blame(error, table->field);
    }
    table->is_whole_table = listing.is_pending;
    if (listing.names.length == 0)
        return true;
    cJSON *node = table->node;
    input_free(table);
    job->input_count--;
    bool ok = add_table_columns(job, param, node, &listing.names, error);
    bytes_free(&listing.names);
    return ok;
}

/* Whether an object is no form of one array, so that its members must be meant as columns. */
static bool is_bare_table(const cJSON *node)
{
    return cJSON_IsObject(node) && node->child && !json_member(node, "dtype") &&
           !json_member(node, "data") && !json_member(node, "random");
}

static bool add_inputs(struct job *job, const struct param *param, cJSON *node, struct error *error)
{
    static const char *const only_columns[] = {"columns", NULL};
    bool takes_several = param->type == PARAM_KEYS || param->type == PARAM_TABLE;
    if (param->type == PARAM_COLUMNS)
        return add_columns(job, param, param->name, node, error);
    if (takes_several && json_member(node, "columns")) {
        char path[64];
        snprintf(path, sizeof path, "%s.columns", param->name);
        return param_check_members(node, only_columns, param->name, error) &&
               add_columns(job, param, path, json_member(node, "columns"), error);
    }
    if (param->type != PARAM_INPUT && !takes_several)
        return true;
    if (param->type == PARAM_TABLE && is_bare_table(node))
        return error_at(
            error, ERROR_UNKNOWN_FIELD, param->name,
            "%s has no field \"%.200s\"; write a table as {\"columns\": {\"name\": input, ...}}",
            param->name, node->child->string);
    if (!add_input(job, param, node, "%s", param->name))
        return error_memory(error);
    return param->type != PARAM_TABLE || !cJSON_IsString(node) || expand_table(job, param, error);
}

bool job_parse_step(struct job *step, struct error *error)
{
    const struct kind *kind = step->kind;
    if (!kind || !param_check_all(kind, step->request, step->place[0], error))
        return false;
    for (const struct param *param = kind->params; param->name; param++) {
        cJSON *node = json_member(step->request, param->name);
        if (node && !add_inputs(step, param, node, error))
            return false;
    }
    for (size_t i = 0; i < step->input_count; i++) {
        if (!input_parse(&step->inputs[i], step->destination.folder, error))
            return false;
    }
    step->plan = calloc(1, MAX(kind->plan_size, 1));
    if (!step->plan)
        return error_memory(error);
    if (!kind->check(step, error))
        return false;
    return !step->error.code || error_memory(error);
}

static void link_inputs(struct job *job)
{
    struct input **link = &job->first_input;
    for (struct job *step = job->steps; step < job->steps + job->step_count; step++) {
        for (size_t i = 0; i < step->input_count; i++) {
            *link = &step->inputs[i];
            link = &step->inputs[i].next;
        }
    }
}

bool job_parse(struct job *job, kind_finder *find_kind, struct table_lister *lister,
               const cJSON *request, struct column_folder *folder, struct error *error)
{
    *job = (struct job){
        .kind = find_kind(request, error),
        .request = request,
        .find_kind = find_kind,
        .lister = lister,
        .steps = job,
        .step_count = 1,
        .destination.folder = folder,
    };
    bool ok = job_parse_step(job, error);
    job->lister = NULL;
    link_inputs(job); /* even so, for the caller to remove the files of long lists */
    return ok;
}

static bool check_tables(const struct job *job, struct error *error)
{
    for (const struct param *param = job->kind->params; param->name; param++) {
        struct input *columns;
        size_t count = param->type == PARAM_TABLE ? job_inputs(job, param->name, &columns) : 0;
        for (size_t i = 1, model = 0; i < count; i++) {
            if (columns[model].known < KNOWN_LENGTH)
                model = i;
            else if (!input_require_same_rows(&columns[i], &columns[model], error))
                return false;
        }
    }
    return true;
}

bool job_plan(struct job *job, struct error *error)
{
    job->batch_key = 0;
    for (const struct input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (!input->may_be_missing && !input_require_no_missing(input, job->kind->name, error))
            return false;
    }
    if (!check_tables(job, error))
        return false;
    return !job->kind->plan || job->kind->plan(job, error);
}

void job_free(struct job *job)
{
    if (job_is_pipeline(job)) {
        for (size_t i = 0; i < job->step_count; i++)
            job_free(&job->steps[i]);
        free(job->steps);
    }
    if (job->plan && job->kind->release)
        job->kind->release(job);
    for (size_t i = 0; i < job->input_count; i++)
        input_free(&job->inputs[i]);
    free(job->inputs);
    free(job->outputs);
    free(job->plan);
    *job = (struct job){0};
}

bool job_blame_step(const struct job *step, struct error *error)
{
    char field[sizeof error->field];
    if (!step->place[0])
        return false;
    snprintf(field, sizeof field, "%s%s%.230s", step->place, error->field[0] ? "." : "",
             error->field);
    memcpy(error->field, field, sizeof field);
    return error_wrap(error, "%s", step->place);
}

/* Some tens of milliseconds on a CPU, for most kinds. */
static bool step_is_short(const struct job *step)
{
    const double most_elements = 1 << 22, most_split_ms = 0.02;
    double elements = 0;
    for (size_t i = 0; i < step->input_count; i++)
        elements += step->inputs[i].is_unused ? 0 : (double)column_elements(&step->inputs[i].info);
    return step->batch_key ||
           (MAX(elements, step->size) <= most_elements && step->split_ms <= most_split_ms);
}

bool job_is_short(const struct job *job)
{
    bool is_short = job_count(job, "repeat") == 1;
    for (size_t i = 0; i < job->step_count; i++)
        is_short &= step_is_short(&job->steps[i]);
    return is_short;
}

bool job_may_join_batch(const struct job *job)
{
    return job->batch_key && job_count(job, "repeat") == 1 && !job_has(job, "timeout_s");
}

double job_split_ms(const struct job *job)
{
    return !job->batch_key && job_count(job, "repeat") == 1 ? job->split_ms : 0;
}

void job_set_batch(struct job *job, const char *format, ...)
{
    struct bytes key = {0};
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(&key, format, arguments);
    va_end(arguments);
    /* Without a key the job runs alone, under one that no other job has. */
    job->batch_key = key.failed ? (uintptr_t)job : XXH3_64bits(key.data, key.length) | 1;
    bytes_free(&key);
}

const cJSON *job_field(const struct job *job, const char *name)
{
    return json_member(job->request, name);
}

bool job_has(const struct job *job, const char *name)
{
    return job_field(job, name);
}

const char *job_text(const struct job *job, const char *name)
{
    const cJSON *node = job_field(job, name);
    return node ? node->valuestring : param_find(job->kind, name)->fallback;
}

struct number job_number(const struct job *job, const char *name)
{
    struct number number = {DTYPE_INT64, {0}};
    struct error ignored; /* job_parse has checked the field */
    const cJSON *node = job_field(job, name);
    const char *fallback = node ? NULL : job_text(job, name);
    if (node)
        json_number(node, &number, &ignored);
    else if (fallback)
        number_parse(fallback, strlen(fallback), &number, &ignored);
    return number;
}

uint64_t job_count(const struct job *job, const char *name)
{
    union scalar value = {0};
    number_convert(job_number(job, name), DTYPE_UINT64, &value);
    return value.u;
}

int64_t job_integer(const struct job *job, const char *name)
{
    union scalar value = {0};
    number_convert(job_number(job, name), DTYPE_INT64, &value);
    return value.i;
}

bool job_boolean(const struct job *job, const char *name)
{
    if (job_has(job, name))
        return cJSON_IsTrue(job_field(job, name));
    const char *fallback = job_text(job, name);
    return fallback && strcmp(fallback, "true") == 0;
}

unsigned job_choice(const struct job *job, const char *name)
{
    int index = param_choice_index(param_find(job->kind, name), job_text(job, name));
    return (unsigned)MAX(index, 0);
}

size_t job_choices(const struct job *job, const char *name, const char **choices)
{
    const cJSON *item, *list = job_field(job, name);
    size_t count = 0;
    if (!cJSON_IsArray(list)) {
        choices[0] = job_text(job, name);
        return 1;
    }
    cJSON_ArrayForEach (item, list)
        choices[count++] = item->valuestring;
    return count;
}

size_t job_inputs(const struct job *job, const char *name, struct input **first)
{
    size_t count = 0;
    *first = NULL;
    for (size_t i = job->input_count; i-- > 0;) {
        if (strcmp(job->inputs[i].param, name) == 0) {
            *first = &job->inputs[i];
            count++;
        }
    }
    return count;
}

bool job_awaits_table(const struct job *job)
{
    for (size_t i = 0; i < job->input_count; i++) {
        if (job->inputs[i].is_whole_table)
            return true;
    }
    return false;
}

struct input *job_input(const struct job *job, const char *name)
{
    struct input *first;
    job_inputs(job, name, &first);
    return first;
}
