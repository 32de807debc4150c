#include "ingest/arrow/cast.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "codecs/export_column.h"
#include "codecs/number.h"
#include "ingest/options.h"

enum {
    SHOWN_BYTES = 60
};

static bool blame_option(const struct cast *cast, struct error *error)
{
    char field[sizeof error->field];
    snprintf(field, sizeof field, COLUMN_DTYPE_PREFIX "%.200s", cast->name);
    return error_blame(error, field);
}

bool cast_refuse(const struct cast *cast, const char *held, enum dtype dtype, struct error *error)
{
    error_fill(error, ERROR_INVALID_REQUEST, "",
               "column \"%.200s\" holds %s, and cannot become %s; leave its dtype out", cast->name,
               held, dtype_name(dtype));
    return blame_option(cast, error);
}

static bool refuse_value(const struct cast *cast, const char *text, size_t length, uint64_t row,
                         struct error *error)
{
    error_fill(error, ERROR_BAD_FILE, "",
               "row %" PRIu64 " of column \"%.200s\" is %.*s, which %s cannot hold exactly; name "
               "another dtype, or none",
               row + 1, cast->name, (int)MIN(length, SHOWN_BYTES), text,
               dtype_name(cast->to.dtype));
    return blame_option(cast, error);
}

bool cast_choose(struct cast *cast, enum dtype dtype, struct error *error)
{
    enum dtype from = cast->from.dtype;
    cast->to = from == dtype ? cast->from : (struct column_info){.dtype = dtype};
    cast->to.keeps_blanks = dtype == DTYPE_TEXT;
    if (from == dtype)
        return true;
    if (cast->from.width > 0)
        return cast_refuse(cast, "bit codes", dtype, error);
    bool is_possible = from == DTYPE_TEXT
                           ? dtype_is_number(dtype) || dtype_is_time(dtype)
                           : dtype == DTYPE_TEXT || dtype_is_time(from) == dtype_is_time(dtype);
    return is_possible || cast_refuse(cast, dtype_name(from), dtype, error);
}

static bool convert_number(struct number number, enum dtype dtype, union scalar *value)
{
    if (dtype == DTYPE_BOOL)
        return number_convert(number, DTYPE_UINT8, value) && value->u <= 1;
    if (!number_convert(number, dtype, value))
        return false;
    /* It may have rounded, so the way back must lead to where it began. */
    union scalar back;
    struct number converted = {.dtype = dtype_widened(dtype), .value = *value};
    if (!number_convert(converted, number.dtype, &back))
        return false;
    return dtype_is_float(number.dtype) ? back.f == number.value.f : back.u == number.value.u;
}

static bool convert_time(const struct column_info *from, int64_t units, union scalar *value)
{
    int64_t per_day = 86400 * time_units(from->time_digits);
    value->i = from->dtype == DTYPE_DATE ? units * per_day : units / per_day;
    return from->dtype == DTYPE_DATE || (units % per_day == 0 && value->i == (int32_t)value->i);
}

bool cast_element(const struct cast *cast, union scalar value, uint64_t row,
                  struct column_writer *writer, struct error *error)
{
    enum dtype from = cast->from.dtype, to = cast->to.dtype;
    if (dtype_is_float(from) && isnan(value.f))
        return column_writer_append_missing(writer, 1, error);
    if (to != DTYPE_TEXT) {
        union scalar converted;
        struct number number = {.dtype = dtype_widened(from), .value = value};
        if (dtype_is_time(from) ? convert_time(&cast->from, value.i, &converted)
                                : convert_number(number, to, &converted))
            return column_writer_append_number(writer, converted, error);
    }
    char text[MOMENT_TEXT_SIZE];
    size_t length = export_spell(&cast->from, value, text);
    if (to == DTYPE_TEXT)
        return column_writer_append_word(writer, text, length, error);
    return refuse_value(cast, text, length, row, error);
}

static bool parse_number(const struct column_info *type, const char *text, size_t length,
                         union scalar *value)
{
    if (!dtype_is_float(type->dtype))
        return number_scan_as(text, length, '.', type->dtype, value);
    struct number number;
    if (number_scan(text, length, '.', &number) != NUMBER_OK)
        return false;
    return convert_number(number, type->dtype, value);
}

bool cast_text(const struct cast *cast, const char *text, size_t length, uint64_t row,
               struct column_writer *writer, struct error *error)
{
    union scalar value;
    struct moment moment;
    bool is_time = dtype_is_time(cast->to.dtype);
    if (is_time && !saved_date_parse(text, length, cast->date_order, &moment)) {
        refuse_value(cast, text, length, row, error);
        return saved_date_advise(cast->date_order, error);
    }
    /* The column's unit and zone were chosen before any row was seen: whole seconds, and none. */
    if (is_time ? moment.has_zone || !moment_convert(moment, &cast->to, &value)
                : !parse_number(&cast->to, text, length, &value))
        return refuse_value(cast, text, length, row, error);
    return column_writer_append_number(writer, value, error);
}
