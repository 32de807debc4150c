/*
 * The text is read once to find the keys and their types, and again to write the columns. Given
 * timestamps take a reading in between, to find their unit and zone.
 */
#include "ingest/jsonl.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "ingest/jsonl_column.h"
#include "ingest/lookalike.h"
#include "ingest/names.h"

#define SPACES " \t\r\n"

enum {
    MAX_KEY_BYTES = 1000,
    SLOTS = 2 * IMPORT_MAX_COLUMNS
};

struct jsonl {
    struct import *import;
    uint64_t rows;
    size_t count;
    size_t expected; /* the next key is mostly the one that came next before */
    struct jsonl_column *slots[SLOTS];
    struct jsonl_column columns[IMPORT_MAX_COLUMNS]; /* in the order of their first mention */
    struct given_dtype dtypes[IMPORT_MAX_COLUMNS];   /* of those that are kept */
};

/* A table may start with a brace too, as in {3F2504E0-...}. */
bool jsonl_recognise(const char *head, size_t length)
{
    (void)length;
    head += strspn(head, SPACES);
    if (*head != '{')
        return false;
    char next = head[1 + strspn(head + 1, SPACES)];
    return next == '"' || next == '}';
}

static bool has_key(const struct jsonl_column *column, struct json_text key)
{
    return column->key.length == key.length && memcmp(column->key.data, key.data, key.length) == 0;
}

static struct jsonl_column **find_slot(struct jsonl *jsonl, struct json_text key)
{
    size_t slot = XXH3_64bits(key.data, key.length) % SLOTS;
    while (jsonl->slots[slot] && !has_key(jsonl->slots[slot], key))
        slot = (slot + 1) % SLOTS;
    return &jsonl->slots[slot];
}

static struct jsonl_column *find_column(struct jsonl *jsonl, struct json_text key)
{
    size_t expected = jsonl->expected < jsonl->count ? jsonl->expected : 0;
    struct jsonl_column *column = &jsonl->columns[expected];
    if (jsonl->count == 0 || !has_key(column, key))
        column = *find_slot(jsonl, key);
    if (column)
        jsonl->expected = (size_t)(column - jsonl->columns) + 1;
    return column;
}

static struct jsonl_column *add_column(struct jsonl *jsonl, const struct json_pair *pair)
{
    struct error *error = jsonl->import->error;
    if (jsonl->count == IMPORT_MAX_COLUMNS || pair->key.length > MAX_KEY_BYTES) {
        error_fill(error, ERROR_BAD_FILE, "",
                   "line %" PRIu64 ": the JSON objects may have %d keys among them, of up to %d "
                   "bytes each",
                   pair->line, IMPORT_MAX_COLUMNS, MAX_KEY_BYTES);
        return NULL;
    }
    struct jsonl_column *column = &jsonl->columns[jsonl->count++];
    bytes_printf(&column->key, "%.*s", (int)pair->key.length, pair->key.data);
    if (!bytes_check(&column->key, error))
        return NULL;
    *find_slot(jsonl, pair->key) = column;
    return column;
}

static bool survey(void *context, const struct json_pair *pair)
{
    struct jsonl *jsonl = context;
    struct jsonl_column *column = find_column(jsonl, pair->key);
    if (!column)
        column = add_column(jsonl, pair);
    if (!column)
        return false;
    if (column->objects_seen > pair->object)
        return error_set(jsonl->import->error, ERROR_BAD_FILE,
                         "line %" PRIu64 " has \"%.200s\" twice; give it once", pair->line,
                         column->key.data);
    column->objects_seen = pair->object + 1;
    jsonl_column_survey(column, pair);
    return true;
}

static bool survey_time(void *context, const struct json_pair *pair)
{
    struct jsonl *jsonl = context;
    return jsonl_column_survey_time(find_column(jsonl, pair->key), pair, jsonl->import->error);
}

static bool append(void *context, const struct json_pair *pair)
{
    struct jsonl *jsonl = context;
    return jsonl_column_append(find_column(jsonl, pair->key), pair, jsonl->import->error);
}

static bool walk(struct jsonl *jsonl, json_pair_visitor *visit)
{
    return json_lines_walk(&jsonl->import->text, visit, jsonl, &jsonl->rows, jsonl->import->error);
}

/* An empty key is called by its position, as a column without a header is. */
static char *name_of(struct jsonl *jsonl, const struct jsonl_column *column, size_t position)
{
    if (column->key.length > 0)
        return strdup(column->key.data);
    struct bytes name = {0};
    bytes_printf(&name, "%zu", position);
    while (!name.failed && *find_slot(jsonl, (struct json_text){name.data, name.length}))
        bytes_putc(&name, '_');
    if (name.failed)
        bytes_free(&name);
    return name.data;
}

static bool name_columns(struct jsonl *jsonl)
{
    struct import *import = jsonl->import;
    size_t flat = 0;
    for (size_t i = 0; i < jsonl->count; i++)
        flat += !jsonl->columns[i].nested;
    if (flat == 0)
        return error_set(
            import->error, ERROR_UNSUPPORTED_FORMAT,
            "the upload has no JSON object with a flat value; send JSON Lines, such "
            "as {\"a\": 1, \"b\": \"x\"} for each row, or one list, such as [1, 2, 3]");
    /* An absent key takes no room in the file, and does in its column. */
    if (jsonl->rows > import->request->max_bytes / flat)
        return error_set(import->error, ERROR_TOO_LARGE,
                         "the table would have more cells than an upload may have bytes "
                         "(--max-upload)");
    if (!import_make_columns(import, flat))
        return false;
    import->ingested->is_table = true;
    for (size_t i = 0, kept = 0; i < jsonl->count; i++) {
        const struct jsonl_column *column = &jsonl->columns[i];
        if (column->nested) {
            import_warn(import,
                        "\"%.200s\" was left out: line %" PRIu64 " has a nested value there",
                        column->key.data, column->nested);
            continue;
        }
        import->ingested->names[kept] = name_of(jsonl, column, kept + 1);
        if (!import->ingested->names[kept++])
            return error_memory(import->error);
    }
    return true;
}

static bool choose_types(struct jsonl *jsonl)
{
    if (!names_find_dtypes(jsonl->import, jsonl->dtypes))
        return false;
    const struct given_dtype *dtype = jsonl->dtypes;
    bool has_timestamps = false;
    for (size_t i = 0; i < jsonl->count; i++) {
        struct jsonl_column *column = &jsonl->columns[i];
        if (column->nested)
            continue;
        column->type.dtype =
            dtype->given ? dtype->dtype : jsonl_column_guess(column, jsonl->import);
        column->type.keeps_blanks = column->type.dtype == DTYPE_TEXT;
        column->date_order = jsonl->import->options.dates;
        has_timestamps |= column->type.dtype == DTYPE_TIMESTAMP;
        dtype++;
    }
    return !has_timestamps || walk(jsonl, survey_time);
}

static bool open_writers(struct jsonl *jsonl)
{
    struct import *import = jsonl->import;
    for (size_t i = 0; i < jsonl->count; i++) {
        struct jsonl_column *column = &jsonl->columns[i];
        if (column->nested)
            continue;
        column->writer =
            column_writer_open_as(import->request->folder, &column->type, import->error);
        if (!column->writer)
            return false;
    }
    return true;
}

static bool finish_writers(struct jsonl *jsonl)
{
    struct error *error = jsonl->import->error;
    struct column *finished = jsonl->import->ingested->columns;
    for (size_t i = 0; i < jsonl->count; i++) {
        struct jsonl_column *column = &jsonl->columns[i];
        struct column_writer *writer = column->writer;
        if (!writer)
            continue;
        if (!jsonl_column_pad(column, jsonl->rows, error))
            return false;
        column->writer = NULL;
        if (!column_writer_finish(writer, finished++, error))
            return false;
    }
    return true;
}

static bool read_table(struct jsonl *jsonl)
{
    if (!walk(jsonl, survey))
        return false;
    if (!name_columns(jsonl) || !choose_types(jsonl) || !open_writers(jsonl))
        return false;
    if (!walk(jsonl, append))
        return false;
    return finish_writers(jsonl);
}

bool jsonl_read(struct import *import)
{
    struct jsonl *jsonl = calloc(1, sizeof *jsonl);
    if (!jsonl)
        return error_memory(import->error);
    jsonl->import = import;
    bool ok = read_table(jsonl);
    for (size_t i = 0; i < jsonl->count; i++) {
        column_writer_abort(jsonl->columns[i].writer);
        bytes_free(&jsonl->columns[i].key);
    }
    free(jsonl);
    return ok && lookalike_check(import, NULL, NULL);
}
