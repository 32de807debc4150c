#include "ingest/jsonl_column.h"

#include <inttypes.h>
#include <string.h>

#include "codecs/json.h"

enum {
    SHOWN_BYTES = 40
};

static void note(uint64_t *first_line, const struct json_pair *pair)
{
    if (*first_line == 0)
        *first_line = pair->line;
}

static void survey_number(struct jsonl_column *column, const struct json_pair *pair)
{
    struct number number;
    enum number_status status = number_scan(pair->text.data, pair->text.length, '.', &number);
    note(&column->number, pair);
    if (status == NUMBER_LONG_INTEGER || status == NUMBER_OUT_OF_RANGE) {
        note(&column->past_all, pair);
    } else if (status == NUMBER_MALFORMED /* Infinity */ || number.dtype == DTYPE_FLOAT64) {
        note(&column->fraction, pair);
    } else {
        if (number.dtype == DTYPE_UINT64)
            note(&column->past_int64, pair);
        else if (number.value.i < 0)
            note(&column->negative, pair);
        if (!number_fits_double(number))
            note(&column->past_float64, pair);
    }
}

void jsonl_column_survey(struct jsonl_column *column, const struct json_pair *pair)
{
    switch (pair->sort) {
    case JSON_NULL:
        break;
    case JSON_TRUTH:
        note(&column->truth, pair);
        break;
    case JSON_NUMBER:
        survey_number(column, pair);
        break;
    case JSON_STRING:
        note(&column->string, pair);
        if (!column->word && !json_special_number(pair->text.data, pair->text.length, &(double){0}))
            column->word = pair->line;
        break;
    case JSON_NESTED:
        note(&column->nested, pair);
    }
}

static enum dtype keep_as_text(const struct jsonl_column *column, struct import *import,
                               uint64_t line, const char *cause)
{
    import_warn(import,
                "\"%.100s\" was kept as text: line %" PRIu64
                " has %s; dtype.%.100s names another type",
                column->key.data, line, cause, column->key.data);
    return DTYPE_TEXT;
}

enum dtype jsonl_column_guess(const struct jsonl_column *column, struct import *import)
{
    if (column->truth && (column->number || column->string))
        return keep_as_text(column, import, column->truth, "true or false among other values");
    if (column->truth)
        return DTYPE_BOOL;
    if (!column->number)
        return column->string ? DTYPE_TEXT : DTYPE_FLOAT64;
    if (column->word)
        return keep_as_text(column, import, MAX(column->word, column->number),
                            column->word > column->number ? "a string among numbers"
                                                          : "a number among strings");
    if (column->past_all)
        return keep_as_text(column, import, column->past_all, "a number too long for 64 bits");
    bool needs_float =
        column->fraction || column->string || (column->negative && column->past_int64);
    if (!needs_float)
        return column->past_int64 ? DTYPE_UINT64 : DTYPE_INT64;
    if (column->past_float64)
        return keep_as_text(column, import, column->past_float64,
                            "an integer that float64, the type of the others, would round");
    return DTYPE_FLOAT64;
}

static bool refuse(const struct jsonl_column *column, const struct json_pair *pair,
                   const char *fault, struct error *error)
{
    return error_set(error, ERROR_BAD_FILE,
                     "line %" PRIu64 ": \"%.100s\" is %s%.*s%s, which as %s %s", pair->line,
                     column->key.data, pair->sort == JSON_STRING ? "\"" : "",
                     (int)MIN(pair->text.length, SHOWN_BYTES), pair->text.data,
                     pair->sort == JSON_STRING ? "\"" : "", dtype_name(column->type.dtype), fault);
}

static bool is_missing(const struct jsonl_column *column, const struct json_pair *pair)
{
    return pair->sort == JSON_NULL || (pair->text.length == 0 && column->type.dtype != DTYPE_TEXT);
}

static bool parse_moment(const struct jsonl_column *column, const struct json_pair *pair,
                         struct moment *moment, struct error *error)
{
    if (saved_date_parse(pair->text.data, pair->text.length, column->date_order, moment))
        return true;
    refuse(column, pair, "must be ISO 8601, such as \"2024-12-31T23:59:30\"", error);
    return saved_date_advise(column->date_order, error);
}

bool jsonl_column_survey_time(struct jsonl_column *column, const struct json_pair *pair,
                              struct error *error)
{
    struct moment moment;
    if (column->type.dtype != DTYPE_TIMESTAMP || is_missing(column, pair))
        return true;
    if (!parse_moment(column, pair, &moment, error))
        return false;
    if (!moment_widen_type(&column->type, moment, !column->seen_time))
        return refuse(column, pair, "differs from the others; give all a zone, or none", error);
    column->seen_time = true;
    return true;
}

static bool spells(struct json_text text, const char *word)
{
    return text.length == strlen(word) && memcmp(text.data, word, text.length) == 0;
}

/* Quotes make no difference here, as many programs put large integers in them. */
static bool convert_number(struct json_text text, enum dtype dtype, union scalar *value)
{
    if (spells(text, "true") || spells(text, "false")) {
        struct number truth = {.dtype = DTYPE_INT64, .value.i = spells(text, "true")};
        return number_convert(truth, dtype, value);
    }
    if (number_scan_as(text.data, text.length, '.', dtype, value))
        return true;
    return dtype_is_float(dtype) && json_special_number(text.data, text.length, &value->f);
}

static bool convert(const struct jsonl_column *column, const struct json_pair *pair,
                    union scalar *value, struct error *error)
{
    static const char misfit[] = "cannot be held exactly; name another dtype";
    struct moment moment;
    if (!dtype_is_time(column->type.dtype))
        return convert_number(pair->text, column->type.dtype, value) ||
               refuse(column, pair, misfit, error);
    if (!parse_moment(column, pair, &moment, error))
        return false;
    return moment_convert(moment, &column->type, value) || refuse(column, pair, misfit, error);
}

bool jsonl_column_pad(struct jsonl_column *column, uint64_t rows, struct error *error)
{
    uint64_t lacking = rows - column->rows;
    column->rows = rows;
    return lacking == 0 || column_writer_append_missing(column->writer, lacking, error);
}

bool jsonl_column_append(struct jsonl_column *column, const struct json_pair *pair,
                         struct error *error)
{
    if (!column->writer || is_missing(column, pair))
        return true;
    if (!jsonl_column_pad(column, pair->object, error))
        return false;
    column->rows++;
    if (column->type.dtype == DTYPE_TEXT)
        return column_writer_append_word(column->writer, pair->text.data, pair->text.length, error);
    union scalar value;
    if (!convert(column, pair, &value, error))
        return false;
    return column_writer_append_number(column->writer, value, error);
}
