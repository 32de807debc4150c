/* Says what each column will become, with a note wherever that is not simply what it was. */
#include "codecs/arrow/describe.h"

#include <cjson/cJSON.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "codecs/arrow/batches.h"
#include "codecs/arrow/decimal.h"

#define NOTE(described, ...) snprintf((described)->note, ARROW_NOTE_SIZE, __VA_ARGS__)

static const char *take_counted(const char **at, int *length)
{
    memcpy(length, *at, sizeof(int32_t));
    const char *text = *at + sizeof(int32_t);
    *at = text + *length;
    return text;
}

/* Metadata is a count of pairs, and then each key and value after its length. */
static const char *find_metadata(const struct ArrowSchema *schema, const char *key, int *length)
{
    if (!schema->metadata)
        return NULL;
    int32_t pairs;
    memcpy(&pairs, schema->metadata, sizeof pairs);
    for (const char *at = schema->metadata + sizeof pairs; pairs > 0; pairs--) {
        const char *found = take_counted(&at, length);
        bool matches = (size_t)*length == strlen(key) && memcmp(found, key, strlen(key)) == 0;
        const char *value = take_counted(&at, length);
        if (matches)
            return value;
    }
    return NULL;
}

static bool needs_spelling(const struct field *field, struct field_value value)
{
    if (field->layout == LAYOUT_DECIMAL)
        return !decimal_survives(field, field_fixed(field, value));
    size_t length;
    const char *bytes = field_bytes(field, value, &length);
    return memchr(bytes, '\0', length) || !utf8_valid(bytes, length);
}

static void check_rows(uint64_t rows, uint64_t max_rows)
{
    if (rows > max_rows)
        program_fail(ERROR_TOO_LARGE,
                     "the file has %" PRIu64
                     " rows, and once decoded is over the limit; split it, or raise --max-upload",
                     rows);
}

/* Reads the columns whose values decide their type, until each is settled. */
static void survey(const struct library_file *file, struct arrow_field *described,
                   const int *fields, size_t count, uint64_t max_rows)
{
    size_t unsettled = count;
    uint64_t rows = 0;
    for (int part = 0; unsettled > 0 && part < library_parts(file); part++) {
        struct batches batches;
        batches_open(&batches, file, part, fields, count);
        while (unsettled > 0 && batches_next(&batches)) {
            rows += (uint64_t)batches.batch.length;
            check_rows(rows, max_rows);
            for (size_t i = 0; i < count; i++) {
                bool *is_spelled = &described[fields[i]].is_spelled;
                for (int64_t row = 0; !*is_spelled && row < batches.batch.length; row++) {
                    struct field_value value;
                    if (field_find(&batches.fields[i], batches.batch.children[i], row, &value))
                        *is_spelled = needs_spelling(&batches.fields[i], value);
                    unsettled -= *is_spelled;
                }
            }
        }
        batches_close(&batches);
    }
}

static void note_conversion(const struct field *field, struct arrow_field *described)
{
    static const char *const units[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    switch (field->layout) {
    case LAYOUT_OTHER:
        NOTE(described,
             "was left out: lists, structs, maps, unions and intervals are not read, nor "
             "bit codes of over 4096 bytes; flatten it, or make it text");
        break;
    case LAYOUT_NULL:
        NOTE(described, "has no type and only nulls, and was read as float64");
        break;
    case LAYOUT_DURATION:
        NOTE(described, "holds durations, and was read as a number of %s",
             units[field->decimals / 3]);
        break;
    case LAYOUT_TIME:
        NOTE(described, "holds times of day, and was read as text, such as 23:59:30");
        break;
    case LAYOUT_DECIMAL:
        NOTE(described, described->is_spelled
                            ? "holds decimals with more digits than float64 keeps, and was read as "
                              "text"
                            : "holds decimals, and each was read as the nearest float64");
        break;
    case LAYOUT_BINARY:
        NOTE(described, described->is_spelled
                            ? "holds binary values, and was read as text, in hex"
                            : "holds binary values that are all UTF-8, and was read as text");
        break;
    default:
        break;
    }
}

static void note_origin(const struct ArrowSchema *schema, struct arrow_field *described)
{
    int length;
    const char *extension = find_metadata(schema, "ARROW:extension:name", &length);
    if (extension)
        NOTE(described, "has the extension type %.*s, and was read as the values that store it",
             MIN(length, 100), extension);
    if (strstr(described->name, "__index_level_") == described->name)
        NOTE(described, "is a pandas index; save with index=False to leave it out");
}

/* pandas saves an index of evenly spaced integers as three numbers, and no column. */
static void note_range_index(const struct ArrowSchema *schema, struct arrow_table *table)
{
    int length;
    const char *text = find_metadata(schema, "pandas", &length);
    cJSON *pandas = text ? cJSON_ParseWithLength(text, (size_t)length) : NULL;
    const cJSON *index = cJSON_GetArrayItem(cJSON_GetObjectItem(pandas, "index_columns"), 0);
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(index, "name"));
    if (name)
        NOTE(table,
             "the pandas index \"%.100s\" was saved as a range, not a column, and was left out; "
             "call reset_index() first",
             name);
    cJSON_Delete(pandas);
}

static void copy_name(const struct field *field, size_t index, struct arrow_field *described)
{
    size_t length = strlen(field->name);
    if (length > ARROW_MAX_NAME_BYTES || !utf8_valid(field->name, length))
        program_fail(ERROR_BAD_FILE, "the name of column %zu must be UTF-8, of %d bytes at most",
                     index + 1, ARROW_MAX_NAME_BYTES);
    memcpy(described->name, field->name, length);
}

static bool is_in_doubt(const struct field *field)
{
    return field->layout == LAYOUT_BINARY ||
           (field->layout == LAYOUT_DECIMAL && field->precision > DBL_DIG);
}

void describe_file(const struct library_file *file, uint64_t max_rows)
{
    if (library_is_joined(file))
        program_fail(ERROR_BAD_FILE, "the upload is several files joined end to end; append them "
                                     "one by one, as clerk upload FILE... --append NAME does");
    struct ArrowSchema schema;
    library_schema(file, &schema);
    size_t count = (size_t)schema.n_children;
    if (count > ARROW_MAX_FIELDS)
        program_fail(ERROR_TOO_LARGE, "the file has %zu columns, and a table may have %d", count,
                     ARROW_MAX_FIELDS);

    struct arrow_field *described = program_allocate(count, sizeof *described);
    int doubtful[ARROW_MAX_FIELDS];
    size_t doubts = 0;
    for (size_t i = 0; i < count; i++) {
        struct field field = field_of(schema.children[i]);
        if (is_in_doubt(&field))
            doubtful[doubts++] = (int)i;
    }
    check_rows((uint64_t)MAX(library_rows(file), 0), max_rows);
    survey(file, described, doubtful, doubts, max_rows);

    for (size_t i = 0; i < count; i++) {
        struct field field = field_of(schema.children[i]);
        copy_name(&field, i, &described[i]);
        described[i].type = field.type;
        described[i].is_left_out = field.layout == LAYOUT_OTHER;
        described[i].is_decimal = field.layout == LAYOUT_DECIMAL;
        if (described[i].is_spelled)
            described[i].type.dtype = DTYPE_TEXT;
        note_origin(schema.children[i], &described[i]);
        note_conversion(&field, &described[i]);
    }
    struct arrow_table table = {
        .rows = library_rows(file) < 0 ? ARROW_UNKNOWN_ROWS : (uint64_t)library_rows(file),
        .fields = (uint32_t)count,
        .parts = (uint32_t)library_parts(file),
    };
    note_range_index(&schema, &table);
    program_send_piece(&(struct arrow_piece){.kind = ARROW_DONE});
    program_send(&table, sizeof table);
    program_send(described, count * sizeof *described);
    free(described);
    schema.release(&schema);
}
