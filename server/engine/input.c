#include "engine/input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "codecs/json_list.h"
#include "device/resident.h"
#include "device/transfer.h"
#include "engine/param.h"
#include "engine/random.h"

static bool parse_list(struct input *input, const cJSON *list, const enum dtype *dtype,
                       struct column_folder *folder, struct error *error)
{
    if (!json_list_read(list, dtype, folder, &input->column, error)) {
        error_prepend(error, "%s", input->field);
        return error_blame(error, input->field);
    }
    input->origin = INPUT_LISTED;
    input->info = input->column.info;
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
    return param_check_members(node, only_random, input->field, error) &&
           random_parse(input, json_member(node, "random"), error);
}

void input_free(struct input *input)
{
    column_close(&input->column);
    free(input->field);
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
    return input_require_1d(input, error);
}

bool input_require_same_rows(const struct input *input, const struct input *other,
                             struct error *error)
{
    return input->info.rows == other->info.rows ||
           error_invalid(error, input->field,
                         "%s has %" PRIu64 " rows and %s has %" PRIu64
                         "; they must be equally long",
                         input->field, input->info.rows, other->field, other->info.rows);
}

const struct column *input_inspect(struct input *input, struct error *error)
{
    if (input->column.image)
        return &input->column;
    if (input->opener)
        return input->opener->open(input->opener, input, error) ? &input->column : NULL;
    error_fill(error, ERROR_INTERNAL, input->field, "%s cannot be read here", input->field);
    return NULL;
}

struct stretch {
    const struct column *column;
    uint64_t start;
};

static bool read_stretch(void *context, uint64_t offset, size_t bytes, void *piece,
                         struct error *error)
{
    const struct stretch *stretch = context;
    return column_read(stretch->column, stretch->start + offset, bytes, piece, error);
}

static struct buffer *send_rows(struct run *run, struct input *input, uint64_t first,
                                uint64_t count)
{
    uint64_t row_bytes = column_row_bytes(&input->info);
    if (input->origin == INPUT_RANDOM)
        return random_generate(run, input, first, count);
    if (count * row_bytes <= COLUMN_SMALL_BYTES)
        return run_upload(run, input_rows(run, input, first, count), count * row_bytes);
    uint64_t bytes = count * row_bytes, slice = run->info->is_gpu ? GIB : 128 * MIB;
    struct buffer *buffer = run_alloc(run, bytes);
    for (uint64_t done = 0; done < bytes && (done == 0 || run_checkpoint(run, 0)); done += slice) {
        struct stretch stretch = {&input->column, first * row_bytes + done};
        transfer_send(run, buffer, done, MIN(slice, bytes - done), read_stretch, &stretch);
    }
    if (run_ok(run))
        return buffer;
    if (run->error.code == ERROR_DAMAGED_ARRAY)
        error_name_field(&run->error, input->field);
    return NULL;
}

struct buffer *input_buffer(struct run *run, struct input *input)
{
    uint64_t key = input->info.file;
    struct buffer *buffer = key ? resident_find(run, key) : NULL;
    if (buffer)
        return buffer;
    buffer = send_rows(run, input, 0, input->info.rows);
    if (key)
        resident_keep(run, buffer, key);
    return buffer;
}

struct buffer *input_slice(struct run *run, struct input *input, uint64_t first, uint64_t count)
{
    return count == input->info.rows ? input_buffer(run, input)
                                     : send_rows(run, input, first, count);
}

const void *input_rows(struct run *run, struct input *input, uint64_t first, uint64_t count)
{
    if (!run_ok(run))
        return NULL;
    if (input->origin != INPUT_RANDOM)
        return column_rows(&input->column, first, count, &run->error);
    uint64_t row_bytes = column_row_bytes(&input->info);
    void *rows = run_host_alloc(run, count, row_bytes);
    struct buffer *buffer = random_generate(run, input, first, count);
    run_read(run, buffer, 0, count * row_bytes, rows);
    run_release(run, buffer);
    return run_ok(run) ? rows : NULL;
}

const struct dictionary *input_dictionary(struct run *run, struct input *input)
{
    struct dictionary *dictionary = run_host_alloc(run, 1, sizeof *dictionary);
    return dictionary && column_dictionary(&input->column, dictionary, &run->error) ? dictionary
                                                                                    : NULL;
}
