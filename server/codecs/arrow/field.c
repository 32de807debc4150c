/* Arrow's C data interface spells each type as a short string, such as "l" or "tsu:UTC". */
#include "codecs/arrow/field.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct format_rule {
    const char *format; /* if it ends in a colon, parameters follow */
    enum field_layout layout;
    enum dtype dtype;
    size_t size;
    int decimals;
} rules[] = {
    {"n", LAYOUT_NULL, DTYPE_FLOAT64},
    {"b", LAYOUT_BOOL, DTYPE_BOOL},
    {"c", LAYOUT_FIXED, DTYPE_INT8, 1},
    {"s", LAYOUT_FIXED, DTYPE_INT16, 2},
    {"i", LAYOUT_FIXED, DTYPE_INT32, 4},
    {"l", LAYOUT_FIXED, DTYPE_INT64, 8},
    {"C", LAYOUT_FIXED, DTYPE_UINT8, 1},
    {"S", LAYOUT_FIXED, DTYPE_UINT16, 2},
    {"I", LAYOUT_FIXED, DTYPE_UINT32, 4},
    {"L", LAYOUT_FIXED, DTYPE_UINT64, 8},
    {"e", LAYOUT_HALF, DTYPE_FLOAT32, 2},
    {"f", LAYOUT_FIXED, DTYPE_FLOAT32, 4},
    {"g", LAYOUT_FIXED, DTYPE_FLOAT64, 8},
    {"d:", LAYOUT_DECIMAL, DTYPE_FLOAT64},
    {"u", LAYOUT_TEXT, DTYPE_TEXT, 4},
    {"U", LAYOUT_TEXT, DTYPE_TEXT, 8},
    {"vu", LAYOUT_TEXT, DTYPE_TEXT},
    {"z", LAYOUT_BINARY, DTYPE_TEXT, 4},
    {"Z", LAYOUT_BINARY, DTYPE_TEXT, 8},
    {"vz", LAYOUT_BINARY, DTYPE_TEXT},
    {"w:", LAYOUT_FIXED, DTYPE_UINT8},
    {"+w:", LAYOUT_BYTE_LIST, DTYPE_UINT8},
    {"tdD", LAYOUT_FIXED, DTYPE_DATE, 4},
    {"tdm", LAYOUT_DATE64, DTYPE_DATE, 8},
    {"tss:", LAYOUT_FIXED, DTYPE_TIMESTAMP, 8, 0},
    {"tsm:", LAYOUT_FIXED, DTYPE_TIMESTAMP, 8, 3},
    {"tsu:", LAYOUT_FIXED, DTYPE_TIMESTAMP, 8, 6},
    {"tsn:", LAYOUT_FIXED, DTYPE_TIMESTAMP, 8, 9},
    {"tts", LAYOUT_TIME, DTYPE_TEXT, 4, 0},
    {"ttm", LAYOUT_TIME, DTYPE_TEXT, 4, 3},
    {"ttu", LAYOUT_TIME, DTYPE_TEXT, 8, 6},
    {"ttn", LAYOUT_TIME, DTYPE_TEXT, 8, 9},
    {"tDs", LAYOUT_DURATION, DTYPE_INT64, 8, 0},
    {"tDm", LAYOUT_DURATION, DTYPE_INT64, 8, 3},
    {"tDu", LAYOUT_DURATION, DTYPE_INT64, 8, 6},
    {"tDn", LAYOUT_DURATION, DTYPE_INT64, 8, 9},
    {"", LAYOUT_OTHER},
};

static const struct format_rule *find_rule(const char *format)
{
    size_t length = strcspn(format, ":") + 1; /* with the colon, or else the NUL */
    const struct format_rule *rule = rules;
    while (rule->layout != LAYOUT_OTHER && strncmp(format, rule->format, length) != 0)
        rule++;
    return rule;
}

/* PRECISION,SCALE and perhaps ,BITS. */
static void parse_decimal(struct field *field, const char *parameters)
{
    char *end;
    field->precision = (int)strtol(parameters, &end, 10);
    long scale = strtol(end + 1, &end, 10);
    field->decimals = (int)scale;
    field->size = *end ? strtoul(end + 1, NULL, 10) / 8 : 16;
    if (labs(scale) > FIELD_MAX_SCALE)
        field->layout = LAYOUT_OTHER;
}

static void parse_width(struct field *field, const char *parameters)
{
    field->size = strtoul(parameters, NULL, 10);
    field->type.width = (uint32_t)field->size;
    if (field->size < 1 || field->size > ARROW_MAX_WIDTH)
        field->layout = LAYOUT_OTHER;
}

/* The values are in UTC whatever the zone, so an odd name can be dropped. */
static void parse_zone(struct field *field, const char *zone)
{
    size_t length = 0;
    while (zone[length] >= ' ' && zone[length] <= '~')
        length++;
    bool is_plain = zone[length] == '\0' && length < TIME_ZONE_SIZE;
    snprintf(field->type.time_zone, TIME_ZONE_SIZE, "%s", is_plain ? zone : "UTC");
    field->type.time_digits = (uint8_t)field->decimals;
}

static bool is_byte(const struct ArrowSchema *schema)
{
    return !schema->dictionary && strcasecmp(schema->format, "c") == 0;
}

struct field field_of(const struct ArrowSchema *schema)
{
    struct field field = {.name = schema->name ? schema->name : ""};
    if (schema->dictionary) {
        field.encoding = FIELD_DICTIONARY;
        field.index_dtype = find_rule(schema->format)->dtype;
        schema = schema->dictionary;
    } else if (strcmp(schema->format, "+r") == 0) {
        field.encoding = FIELD_RUNS;
        field.index_dtype = find_rule(schema->children[0]->format)->dtype;
        schema = schema->children[1];
    }
    if (schema->dictionary)
        return field;

    const struct format_rule *rule = find_rule(schema->format);
    const char *parameters = schema->format + strlen(rule->format);
    field.layout = rule->layout;
    field.type.dtype = rule->dtype;
    field.size = rule->size;
    field.decimals = rule->decimals;
    if (rule->layout == LAYOUT_DECIMAL)
        parse_decimal(&field, parameters);
    else if (rule->dtype == DTYPE_TIMESTAMP)
        parse_zone(&field, parameters);
    else if (strchr(rule->format, ':'))
        parse_width(&field, parameters);
    if (field.layout == LAYOUT_BYTE_LIST && !is_byte(schema->children[0]))
        field.layout = LAYOUT_OTHER;
    return field;
}

int64_t field_index(const struct field *field, const struct ArrowArray *array, int64_t row)
{
    int64_t index = dtype_load(field->index_dtype, array->buffers[1], array->offset + row).i;
    if (index < 0 || index >= array->dictionary->length)
        library_fail(LIBRARY_DAMAGED, "an index lies outside its dictionary");
    return index;
}

static int64_t find_run(const struct field *field, const struct ArrowArray *ends, int64_t row)
{
    int64_t low = 0;
    for (int64_t high = ends->length - 1; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (dtype_load(field->index_dtype, ends->buffers[1], ends->offset + middle).i > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool field_find(const struct field *field, const struct ArrowArray *array, int64_t row,
                struct field_value *value)
{
    if (field->layout == LAYOUT_NULL)
        return false;
    if (field->encoding == FIELD_DICTIONARY) {
        if (!field_has_value(array, array->offset + row))
            return false;
        row = field_index(field, array, row);
        array = array->dictionary;
    } else if (field->encoding == FIELD_RUNS) {
        row = find_run(field, array->children[0], array->offset + row);
        array = array->children[1];
    }
    *value = (struct field_value){.array = array, .index = array->offset + row};
    return field_has_value(array, value->index);
}

const void *field_fixed(const struct field *field, struct field_value value)
{
    int64_t start = value.index * (int64_t)field->size;
    if (field->layout != LAYOUT_BYTE_LIST)
        return (const char *)value.array->buffers[1] + start;
    const struct ArrowArray *bytes = value.array->children[0];
    start += bytes->offset;
    for (size_t i = 0; bytes->null_count != 0 && i < field->size; i++) {
        if (!field_has_value(bytes, start + (int64_t)i))
            program_fail(ERROR_BAD_FILE,
                         "a list in column \"%.200s\" has a null among its bytes, so it is no bit "
                         "code; fill it in, or make the whole list null",
                         field->name);
    }
    return (const char *)bytes->buffers[1] + start;
}

/* Up to 12 bytes lie in the view itself, from `prefix` on. */
struct byte_view {
    int32_t length, prefix, buffer, offset;
};

const char *field_bytes(const struct field *field, struct field_value value, size_t *length)
{
    const void *const *buffers = value.array->buffers;
    if (field->size == 0) {
        const struct byte_view *view = (const struct byte_view *)buffers[1] + value.index;
        *length = (size_t)view->length;
        if (*length <= sizeof *view - sizeof view->length)
            return (const char *)view + sizeof view->length;
        return (const char *)buffers[2 + view->buffer] + view->offset;
    }
    int64_t start = field_offset(field, value.array, value.index);
    int64_t end = field_offset(field, value.array, value.index + 1);
    *length = (size_t)(end - start);
    return *length > 0 ? (const char *)buffers[2] + start : "";
}
