#include "engine/input.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "codecs/json_list.h"
#include "column/reference.h"
#include "engine/intermediate.h"
#include "engine/param.h"
#include "engine/random.h"

enum {
    SAMPLED_ROWS = 256
};

static bool parse_list(struct input *input, const cJSON *list, const enum dtype *dtype,
                       struct column_folder *folder, struct error *error)
{
    if (!json_list_read(list, dtype, folder, &input->column, error)) {
        error_prepend(error, "%s", input->field);
        return error_blame(error, input->field);
    }
    struct column_info *info = &input->column.info;
    info->keeps_blanks = info->words > 0 && info->spelling.shortest == 0; /* JSON has null */
    input->origin = INPUT_LISTED;
    input->known = KNOWN_ALL;
    input->info = *info;
    return true;
}

static bool parse_typed_list(struct input *input, struct column_folder *folder, struct error *error)
{
    static const char *const names[] = {"dtype", "data", NULL};
    const char *name = cJSON_GetStringValue(json_member(input->node, "dtype"));
    const cJSON *data = json_member(input->node, "data");
    enum dtype dtype;
    if (!param_check_members(input->node, names, input->field, error))
        return false;
    if (!name || !dtype_parse(name, &dtype))
        return error_invalid(error, input->field, "%s needs a dtype: " DTYPE_NAMES, input->field);
    if (!data || !json_is_list(data))
        return error_invalid(error, input->field, "%s needs data: a list", input->field);
    return parse_list(input, data, &dtype, folder, error);
}

bool input_parse(struct input *input, struct column_folder *folder, struct error *error)
{
    static const char *const only_random[] = {"random", NULL};
    const cJSON *node = input->node;
    if (cJSON_IsString(node))
        return true;
    if (json_is_list(node))
        return parse_list(input, node, NULL, folder, error);
    if (!cJSON_IsObject(node))
        return error_invalid(error, input->field,
                             "%s must be an array's name, a list, {\"dtype\", \"data\"} or "
                             "{\"random\"}",
                             input->field);
    if (!json_member(node, "random"))
        return parse_typed_list(input, folder, error);
    input->origin = INPUT_RANDOM;
    input->known = KNOWN_ALL;
    return param_check_members(node, only_random, input->field, error) &&
           random_parse(input, json_member(node, "random"), error);
}

void input_bind(struct input *input, const struct column_info *info, struct input_opener *opener)
{
    input->origin = INPUT_STORED;
    input->known = KNOWN_ALL;
    input->info = *info;
    input->opener = opener;
}

void input_free(struct input *input)
{
    column_close(&input->column);
    free(input->path);
    free(input->reference);
}

bool input_require_1d(const struct input *input, struct error *error)
{
    return input->info.width == 0 ||
           error_invalid(error, input->field, "%s must be one-dimensional; it has %u columns",
                         input->field, input->info.width);
}

bool input_require_numbers(const struct input *input, struct error *error)
{
    if (input->info.dtype == DTYPE_TEXT)
        return error_invalid(error, input->field,
                             "%s must be numbers, but is text; if a file was misread, upload it "
                             "again with ?dtype=",
                             input->field);
    if (dtype_is_time(input->info.dtype))
        return error_invalid(error, input->field, "%s must be numbers, but is a %s column",
                             input->field, dtype_name(input->info.dtype));
    return input_require_1d(input, error);
}

static bool is_output(const struct input *input)
{
    const char *reference = input->reference;
    return input->origin == INPUT_STEP ||
           (reference &&
            reference_parse_id(reference, strcspn(reference, ":"), "job_", &(int64_t){0}));
}

static const char *mend_missing(const struct input *input)
{
    if (is_output(input))
        return "pass it through a query first, which can fill those rows with coalesce(x, ...) or "
               "drop them where ismissing(x)";
    if (dtype_is_integer(input->info.dtype) && input->info.width == 0)
        return "fill or drop those rows before uploading, or upload it with dtype.COLUMN=float64, "
               "which makes them NaN";
    return "fill or drop those rows before uploading";
}

bool input_require_no_missing(const struct input *input, const char *kind, struct error *error)
{
    if (!column_has_validity(&input->info))
        return true;
    uint64_t rows = input->info.missing / MAX(input->info.width, 1);
    return error_invalid(error, input->field,
                         "%.250s has no value in %" PRIu64
                         " of its rows, and %s has no meaning for that in %s; %s",
                         input->reference ? input->reference : input->field, rows, kind,
                         input->field, mend_missing(input));
}

bool input_require_same_rows(const struct input *input, const struct input *other,
                             struct error *error)
{
    if (input->known < KNOWN_LENGTH || other->known < KNOWN_LENGTH)
        return true;
    return input->info.rows == other->info.rows ||
           error_invalid(error, input->field,
                         "%s has %" PRIu64 " rows and %s has %" PRIu64
                         "; they must be equally long",
                         input->field, input->info.rows, other->field, other->info.rows);
}

const struct column *input_host_column(const struct input *input)
{
    return input->intermediate ? &input->intermediate->spilled : &input->column;
}

struct buffer *input_parked_buffer(const struct input *input)
{
    return input->intermediate ? intermediate_buffer(input->intermediate) : NULL;
}

const uint8_t *input_validity(struct run *run, struct input *input)
{
    if (!run_ok(run) || !column_has_validity(&input->info))
        return NULL;
    if (input_parked_buffer(input) && !intermediate_spill(run, input->intermediate))
        return NULL;
    return column_validity(input_host_column(input), 0, input->info.rows, &run->error);
}

const struct column *input_inspect(struct input *input, struct error *error)
{
    if (column_is_open(input_host_column(input)))
        return input_host_column(input);
    if (input->opener)
        return input->opener->open(input->opener, input, error) ? input_host_column(input) : NULL;
    error_fill(error, ERROR_INTERNAL, input->field, "%s cannot be read here", input->field);
    return NULL;
}

static void add_sample(union scalar *samples, size_t *count, size_t most, union scalar value)
{
    for (size_t i = 0; i < *count; i++) {
        if (samples[i].u == value.u)
            return;
    }
    if (*count < most)
        samples[(*count)++] = value;
}

/* NULL if they are not at hand. A fault in them will show later. */
static const void *first_rows(struct input *input, uint64_t rows)
{
    if (input->origin == INPUT_RANDOM)
        return NULL;
    if (input_parked_buffer(input))
        return input->opener->peek(input->opener, input, rows);
    struct error ignored;
    const struct column *column = input_inspect(input, &ignored);
    return column ? column_rows(column, 0, rows, &ignored) : NULL;
}

/* Its first rows and its bounds. */
size_t input_sample(struct input *input, union scalar *samples, size_t most)
{
    const struct column_info *info = &input->info;
    if (input->known < KNOWN_ALL || info->missing == info->rows)
        return 0;
    uint64_t rows = MIN(info->rows, SAMPLED_ROWS);
    const void *elements = first_rows(input, rows);
    size_t count = 0;
    for (uint64_t row = 0; elements && row < rows; row++) {
        union scalar value = dtype_load(info->dtype, elements, row);
        if (!dtype_is_float(info->dtype) || !isnan(value.f))
            add_sample(samples, &count, most - 2, value);
    }
    add_sample(samples, &count, most, info->min);
    add_sample(samples, &count, most, info->max);
    return count;
}
