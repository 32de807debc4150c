/*
 * One reader serves lists in requests and uploaded lists of any length: it works on text, through
 * a cursor. Where no type is given it starts with the narrowest guess, and reads the list again
 * if an element needs a wider one.
 */
#include "codecs/json_list.h"

#include <inttypes.h>
#include <string.h>

#include "codecs/moment.h"
#include "column/column_writer.h"

#define REFUSE(reader, format, ...)                                                              \
    error_set((reader)->error, ERROR_INVALID_REQUEST, "element %" PRIu64 " of the list " format, \
              (reader)->row, ##__VA_ARGS__)

enum {
    SHOWN_BYTES = 40
};

struct list_reader {
    struct cursor cursor;
    struct column_folder *folder;
    struct column_writer *writer;
    enum dtype dtype;
    struct column_info
        *type; /* with a timestamp's unit and zone, as far as the readings have shown */
    enum date_order date_order;
    bool seen_time;
    bool guessed;
    bool again; /* the reading stopped because the guess has changed */
    bool seen_number;
    uint32_t width;
    uint64_t row;
    struct error *error;
};

/* Skips spaces, and gives the byte after them; NUL at the end. */
static inline bool peek(struct list_reader *reader, char *byte)
{
    struct cursor *cursor = &reader->cursor;
    for (;; cursor->at++) {
        if (!cursor_fill(cursor, reader->error))
            return false;
        *byte = *cursor->at;
        if (!json_is_space(*byte))
            return true;
    }
}

static bool refuse_syntax(const struct list_reader *reader, const char *fault)
{
    return error_set(reader->error, ERROR_INVALID_JSON,
                     "invalid JSON at byte %" PRIu64 ", in element %" PRIu64 " of the list: %s",
                     cursor_offset(&reader->cursor), reader->row,
                     reader->cursor.at == reader->cursor.end ? "the text ends early" : fault);
}

static bool guess_again(struct list_reader *reader, enum dtype dtype)
{
    reader->dtype = dtype;
    reader->again = true;
    return false;
}

static bool append_number(struct list_reader *reader, union scalar value)
{
    return column_writer_append_number(reader->writer, value, reader->error);
}

static bool append_guessed(struct list_reader *reader, struct number number)
{
    union scalar value;
    if (number.dtype == reader->dtype)
        return append_number(reader, number.value);
    if (reader->width > 0 && number.dtype != DTYPE_FLOAT64) {
        if (number_convert(number, reader->dtype, &value))
            return append_number(reader, value);
        if (reader->dtype != DTYPE_INT8)
            return guess_again(reader, DTYPE_INT8);
    }
    if (reader->width > 0)
        return REFUSE(reader, "is a row of a 2-D array, which holds unsigned integers only, or "
                              "else signed bytes");
    if (number.dtype > reader->dtype) /* int64, then uint64, then float64 */
        return guess_again(reader, number.dtype);
    if (reader->dtype == DTYPE_FLOAT64 && !number_fits_double(number))
        return REFUSE(reader, "is an integer that float64, the type of the others, would round; "
                              "name the dtype float64 to allow that");
    if (!number_convert(number, reader->dtype, &value))
        return REFUSE(reader, "is negative while another needs uint64, so no integer type holds "
                              "them all; name the dtype float64 to round them");
    return append_number(reader, value);
}

static bool read_number(struct list_reader *reader, size_t length)
{
    const char *text = reader->cursor.at;
    struct number number;
    union scalar value;
    reader->cursor.at += length;
    reader->seen_number = true;
    if (reader->dtype == DTYPE_TEXT)
        return REFUSE(reader, "is a number among texts; put every element in quotes, or none");
    if (dtype_is_time(reader->dtype))
        return REFUSE(reader, "is a number; write a %s as ISO 8601 text, as in \"2024-12-31\"",
                      dtype_name(reader->dtype));
    if (!number_parse(text, length, &number, reader->error))
        return error_wrap(reader->error, "element %" PRIu64 " of the list", reader->row);
    if (reader->guessed)
        return append_guessed(reader, number);
    if (dtype_is_float(number.dtype) == dtype_is_float(reader->dtype)
            ? number_convert(number, reader->dtype, &value)
            : number_scan_as(text, length, '.', reader->dtype, &value))
        return append_number(reader, value);
    return REFUSE(reader, "is %.*s, which %s cannot hold; name another dtype",
                  (int)MIN(length, SHOWN_BYTES), text, dtype_name(reader->dtype));
}

static bool append_time(struct list_reader *reader, const char *text, size_t length)
{
    struct column_info *type = reader->type, before = *type;
    struct moment moment;
    union scalar value;
    int shown = (int)MIN(length, SHOWN_BYTES);
    if (!saved_date_parse(text, length, reader->date_order, &moment)) {
        (void)REFUSE(
            reader, "is \"%.*s\", which is not ISO 8601, as 2024-12-31 and 2024-12-31T23:59:30 are",
            shown, text);
        return saved_date_advise(reader->date_order, reader->error);
    }
    if (reader->dtype == DTYPE_TIMESTAMP) {
        /* A later reading must not narrow what an earlier one found. */
        if (!moment_widen_type(type, moment, !reader->seen_time && !type->time_zone[0]))
            return REFUSE(reader, "is \"%.*s\"; give every timestamp a zone, or none", shown, text);
        if (type->time_digits != before.time_digits ||
            strcmp(type->time_zone, before.time_zone) != 0)
            return guess_again(reader, reader->dtype);
    }
    reader->seen_time = true;
    if (!moment_convert(moment, type, &value))
        return REFUSE(reader, "is \"%.*s\", which %s cannot hold %s", shown, text,
                      dtype_name(reader->dtype),
                      reader->dtype == DTYPE_DATE ? "whole; name the dtype timestamp"
                                                  : "with as many decimals as the others need");
    return append_number(reader, value);
}

static bool append_string(struct list_reader *reader, const char *text, size_t length)
{
    union scalar value;
    if (reader->dtype == DTYPE_TEXT)
        return column_writer_append_word(reader->writer, text, length, reader->error);
    if (dtype_is_time(reader->dtype))
        return append_time(reader, text, length);
    bool is_number = json_special_number(text, length, &value.f);
    if (is_number && dtype_is_float(reader->dtype))
        return append_number(reader, value);
    if (reader->guessed && reader->width == 0 && (is_number || !reader->seen_number))
        return guess_again(reader, is_number ? DTYPE_FLOAT64 : DTYPE_TEXT);
    return REFUSE(reader, "is \"%.*s\", which %s cannot hold; %s", (int)MIN(length, SHOWN_BYTES),
                  text, dtype_name(reader->dtype),
                  is_number ? "use a float type" : "a list holds either numbers or texts");
}

static bool read_string(struct list_reader *reader)
{
    const char *fault = NULL, *text = reader->cursor.at;
    size_t length = json_string_length(text, reader->cursor.end, &fault);
    if (length == 0)
        return refuse_syntax(reader, fault);
    reader->cursor.at += length;
    if (!memchr(text, '\\', length))
        return append_string(reader, text + 1, length - 2);
    cJSON *string = cJSON_ParseWithLength(text, length);
    bool ok = string ? append_string(reader, string->valuestring, strlen(string->valuestring))
                     : error_memory(reader->error);
    cJSON_Delete(string);
    return ok;
}

static bool take_word(struct list_reader *reader, const char *word)
{
    bool found = strncmp(reader->cursor.at, word, strlen(word)) == 0;
    reader->cursor.at += found ? strlen(word) : 0;
    return found;
}

/* A guess is never of a type with missing values or truths, so those need their dtype. */
static bool read_null(struct list_reader *reader)
{
    if (reader->guessed)
        return REFUSE(reader, "is null; write \"NaN\" for a missing number, or name a dtype");
    return column_writer_append_missing(reader->writer, 1, reader->error);
}

static bool read_truth(struct list_reader *reader, bool truth)
{
    if (reader->dtype != DTYPE_BOOL)
        return REFUSE(reader, "is true or false; write 1 or 0, or name the dtype bool");
    return append_number(reader, (union scalar){.u = truth});
}

static bool read_scalar(struct list_reader *reader)
{
    const char *at = reader->cursor.at;
    size_t length = json_number_length(at, reader->cursor.end);
    if (length > 0)
        return read_number(reader, length);
    if (*at == '"')
        return read_string(reader);
    if (*at == '[')
        return REFUSE(reader, "is a list; expected a number or a text");
    if (*at == '{')
        return REFUSE(reader, "is an object; expected a number or a text. Upload records as JSON "
                              "Lines, which jq -c '.[]' makes of them");
    if (take_word(reader, "null"))
        return reader->width ? REFUSE(reader, "has a null; a row is missing whole or not at all")
                             : read_null(reader);
    if (take_word(reader, "true") || take_word(reader, "false"))
        return read_truth(reader, *at == 't');
    return refuse_syntax(reader,
                         "expected a number or a text; \"NaN\" and \"Infinity\" need quotes");
}

/* Reads from [ to ], calling `read_element` at the start of each element and counting them. */
static inline bool read_elements(struct list_reader *reader,
                                 bool (*read_element)(struct list_reader *), uint64_t *count)
{
    char byte;
    reader->cursor.at++;
    if (!peek(reader, &byte))
        return false;
    while (byte != ']' || *count > 0) {
        if (!read_element(reader) || !peek(reader, &byte))
            return false;
        if (byte != ',' && byte != ']')
            return refuse_syntax(reader, "expected a comma or ]");
        ++*count;
        if (byte == ']')
            break;
        reader->cursor.at++;
        if (!peek(reader, &byte))
            return false;
    }
    reader->cursor.at++;
    return true;
}

static bool read_row(struct list_reader *reader)
{
    uint64_t count = 0;
    if (take_word(reader, "null"))
        return read_null(reader);
    if (*reader->cursor.at != '[')
        return REFUSE(reader, "is not a list, as the first is");
    if (!read_elements(reader, read_scalar, &count))
        return false;
    if (count != reader->width)
        return REFUSE(reader, "has %" PRIu64 " numbers; every row of a 2-D array needs %" PRIu32,
                      count, reader->width);
    return true;
}

/* Looks ahead from the opening bracket: a first element that is a list gives the width. */
static bool find_width(struct list_reader *reader)
{
    const char *at = reader->cursor.at + 1;
    while (json_is_space(*at) || *at == ',' || strncmp(at, "null", 4) == 0)
        at += *at == 'n' ? 4 : 1;
    if (*at != '[')
        return true;
    for (reader->width = 1; *at && *at != ']'; at++)
        reader->width += *at == ',';
    if (reader->guessed && reader->dtype != DTYPE_INT8)
        reader->dtype = DTYPE_UINT64;
    return dtype_makes_codes(reader->dtype) ||
           error_set(reader->error, ERROR_INVALID_REQUEST,
                     "only bit codes may be 2-D; name an unsigned dtype, or flatten the list");
}

static bool read_list(struct list_reader *reader)
{
    char byte;
    if (!peek(reader, &byte))
        return false;
    if (byte != '[')
        return error_set(reader->error, ERROR_INVALID_REQUEST, "expected a list, such as [1, 2]");
    if (!find_width(reader))
        return false;
    reader->type->dtype = reader->dtype;
    reader->type->width = reader->width;
    reader->writer = column_writer_open_as(reader->folder, reader->type, reader->error);
    if (!reader->writer)
        return false;
    bool ok = reader->width ? read_elements(reader, read_row, &reader->row)
                            : read_elements(reader, read_scalar, &reader->row);
    if (!ok || !peek(reader, &byte))
        return false;
    if (reader->cursor.at != reader->cursor.end)
        return refuse_syntax(reader, "text follows the list; send one list");
    return true;
}

bool json_list_read_spool(const struct spool *spool, const enum dtype *dtype,
                          enum date_order date_order, struct column_folder *folder,
                          struct column *column, struct error *error)
{
    struct column_info type = {0};
    for (enum dtype guess = dtype ? *dtype : DTYPE_INT64;;) {
        struct list_reader reader = {.folder = folder,
                                     .dtype = guess,
                                     .type = &type,
                                     .date_order = date_order,
                                     .guessed = !dtype,
                                     .error = error};
        cursor_open(&reader.cursor, spool, 0);
        bool ok = read_list(&reader);
        cursor_close(&reader.cursor);
        if (ok)
            return column_writer_finish(reader.writer, column, error);
        column_writer_abort(reader.writer);
        if (!reader.again)
            return false;
        guess = reader.dtype;
    }
}

bool json_list_read(const cJSON *list, const enum dtype *dtype, struct column_folder *folder,
                    struct column *column, struct error *error)
{
    if (cJSON_IsRaw(list)) {
        struct spool borrowed = {
            .tail = {.data = list->valuestring, .length = strlen(list->valuestring)}};
        return json_list_read_spool(&borrowed, dtype, DATE_ORDER_NONE, folder, column, error);
    }
    struct spool text = {0};
    json_put_node(&text.tail, list);
    bool ok = bytes_check(&text.tail, error);
    if (ok)
        ok = json_list_read_spool(&text, dtype, DATE_ORDER_NONE, folder, column, error);
    spool_clear(&text);
    return ok;
}
