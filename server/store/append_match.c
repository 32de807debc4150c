#include "store/append_match.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "codecs/number.h"
#include "column/widening.h"

#define UNEVEN "\"%.200s\" has %" PRIu64 " rows and \"%.200s\" %" PRIu64

/* What the report of an upload may say of how it was read. */
#define TOOK_HEADER "\"header\":true"
#define TOOK_NO_HEADER "\"header\":false"
#define DOUBTS_HEADER "add header=true"
#define WAS_READ_AS(format) "\"format\":\"" format "\""

static bool reports(const struct new_array *rows, const char *text)
{
    return rows->report && strstr(rows->report, text);
}

static const char *name_of(const struct new_array *rows, size_t index)
{
    return rows->names ? rows->names[index] : NULL;
}

/* Always false. */
PRINTF_LIKE(2) static bool add_mend(struct error *error, const char *format, ...)
{
    size_t length = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + length, sizeof error->message - length, format, arguments);
    va_end(arguments);
    return false;
}

/* The arrays of an .npz need not be of one length, but rows that are appended must line up. */
static bool check_lengths(const struct array *old, const struct new_array *rows,
                          struct error *error)
{
    for (size_t i = 1; i < old->count; i++) {
        const struct array_column *first = old->columns, *other = first + i;
        if (other->info.rows != first->info.rows)
            return error_invalid(error, "", "cannot append to %s, in which " UNEVEN, old->name,
                                 first->name, first->info.rows, other->name, other->info.rows);
    }
    for (size_t i = 1; i < rows->count; i++) {
        if (rows->columns[i].info.rows != rows->columns[0].info.rows)
            return error_invalid(error, "", "the new columns must be of one length, but " UNEVEN,
                                 name_of(rows, 0), rows->columns[0].info.rows, name_of(rows, i),
                                 rows->columns[i].info.rows);
    }
    return true;
}

/* A column without a name can only go with another that is alone. */
static bool check_nameless(const struct array *old, const struct new_array *rows,
                           struct error *error)
{
    if (!name_of(rows, 0) && old->count > 1 && rows->columns[0].info.rows == 0)
        return error_invalid(error, "", "the upload is empty, and lacks the %zu columns of %s",
                             old->count, old->name);
    if (!name_of(rows, 0) && old->count > 1)
        return error_invalid(error, "",
                             "the new rows are one column without a name, and %s has %zu columns",
                             old->name, old->count);
    if (!old->columns[0].name && rows->count > 1)
        return error_invalid(error, "",
                             "%s is one column without a name, and the new rows have %zu columns",
                             old->name, rows->count);
    return true;
}

/* Gives `old->count` if there is none. They mostly come in the same order, so it starts there. */
static size_t find_column(const struct array *old, const char *name, size_t start)
{
    for (size_t i = 0; i < old->count; i++) {
        size_t at = (start + i) % old->count;
        if (!name || !old->columns[at].name || strcmp(old->columns[at].name, name) == 0)
            return at;
    }
    return old->count;
}

/* A few rows give the reader little to tell a header by. */
static bool refuse_name(const struct array *old, const struct new_array *rows, const char *name,
                        struct error *error)
{
    bool has_header = strcmp(old->columns[0].name, "1") != 0;
    if (has_header && reports(rows, TOOK_NO_HEADER))
        return error_invalid(error, "header",
                             "the new rows were read without a header, and %s has names for its "
                             "columns; if their first line is one, add header=true, and else put "
                             "one above it",
                             old->name);
    error_fill(error, ERROR_INVALID_REQUEST, "",
               "the new rows have a column \"%.200s\", and %s has none of that name", name,
               old->name);
    if (!has_header && reports(rows, TOOK_HEADER))
        add_mend(error, "; if their first line is data, add header=false");
    return false;
}

static bool match_names(const struct array *old, const struct new_array *rows,
                        struct append_match *matches, struct error *error)
{
    for (size_t i = 0; i < rows->count; i++) {
        size_t at = find_column(old, name_of(rows, i), i);
        if (at == old->count)
            return refuse_name(old, rows, name_of(rows, i), error);
        matches[at] = (struct append_match){.old = &old->columns[at], .fresh = &rows->columns[i]};
    }
    for (size_t i = 0; i < old->count; i++) {
        if (!matches[i].fresh)
            return error_invalid(
                error, "", "%s has a column \"%.200s\", and the new rows have none of that name",
                old->name, old->columns[i].name);
    }
    return true;
}

static bool starts_with(const struct column *column, const char *name, bool *does,
                        struct error *error)
{
    enum dtype dtype = column->info.dtype;
    const void *first = column_rows(column, 0, 1, error);
    struct dictionary words;
    if (!first || (dtype == DTYPE_TEXT && !column_dictionary(column, &words, error)))
        return false;
    union scalar named = {0};
    uint32_t code = 0;
    if (dtype == DTYPE_TEXT) {
        *does = dictionary_find(&words, name, strlen(name), &code);
        named.u = code;
    } else {
        *does = dtype_is_number(dtype) && number_scan_as(name, strlen(name), '.', dtype, &named);
    }
    *does = *does && dtype_load(dtype, first, 0).u == named.u;
    return true;
}

/* A lone column matches without a name, so a header that was taken for data would be stored. */
static bool check_first_row(const struct array *old, const struct new_array *rows,
                            const struct column_folder *folder, struct error *error)
{
    const struct column *fresh = rows->columns;
    const char *name = old->columns[0].name;
    if (!name || name_of(rows, 0) || fresh->info.rows == 0 || !reports(rows, DOUBTS_HEADER))
        return true;
    struct column opened;
    if (!column_open(&opened, &fresh->info, folder, fresh->image, column_image_bytes(&fresh->info),
                     error))
        return false;
    bool is_header, ok = starts_with(&opened, name, &is_header, error);
    column_close(&opened);
    if (!ok || !is_header)
        return ok;
    return error_invalid(error, "header",
                         "the first new row is \"%.200s\", as %s calls its column; if that is the "
                         "header add header=true, and if it is data, header=false",
                         name, old->name);
}

/* Whether the new rows, read again with the old type named, may turn out to have it. */
static bool may_be_read_as(const struct column_info *old, const struct column_info *fresh,
                           const struct new_array *rows)
{
    bool is_csv = reports(rows, WAS_READ_AS("csv"));
    bool is_spelled = is_csv || reports(rows, WAS_READ_AS("jsonl"));
    bool is_cast = reports(rows, WAS_READ_AS("parquet")) || reports(rows, WAS_READ_AS("arrow"));
    if (old->width > 0 || fresh->width > 0)
        return false;
    if (old->dtype == DTYPE_TEXT)
        return is_spelled || is_cast;
    if (dtype_is_time(old->dtype))
        return is_spelled && fresh->dtype == DTYPE_TEXT;
    bool are_bits = dtype_is_integer(fresh->dtype) && fresh->min.u <= 1 && fresh->max.u <= 1;
    return old->dtype == DTYPE_BOOL && is_csv && (are_bits || fresh->dtype == DTYPE_TEXT);
}

/* Alone they are missing numbers, but among text, NA and null are words. */
static bool check_missing_words(const struct column_info *old, const struct column_info *fresh,
                                const struct new_array *rows, struct error *error)
{
    bool are_words = reports(rows, WAS_READ_AS("csv")) && fresh->dtype == DTYPE_FLOAT64 &&
                     fresh->rows > 0 && column_has_no_values(fresh) && !column_is_blank(fresh);
    if (!are_words || old->dtype != DTYPE_TEXT || column_has_no_values(old))
        return true;
    return error_invalid(error, "",
                         "it is text, and the new rows have only cells such as NA, which were read "
                         "as missing numbers");
}

static bool match_types(const struct array *old, const struct new_array *rows,
                        struct append_match *match, struct error *error)
{
    const struct array_column *column = match->old;
    if (check_missing_words(&column->info, &match->fresh->info, rows, error) &&
        widening_describe(&column->info, &match->fresh->info, &match->both, error))
        return true;
    error_prepend(error, "cannot append to %s%s%.200s", old->name, column->name ? ":" : "",
                  column->name ? column->name : "");
    if (!may_be_read_as(&column->info, &match->fresh->info, rows))
        return false;
    const char *name = name_of(rows, (size_t)(match->fresh - rows->columns));
    return add_mend(error, "; if they are meant as its type, add dtype%s%.200s=%s", name ? "." : "",
                    name ? name : "", dtype_name(column->info.dtype));
}

bool append_match_columns(const struct array *old, const struct new_array *rows,
                          const struct column_folder *folder, struct append_match *matches,
                          struct error *error)
{
    bool ok = check_nameless(old, rows, error) && match_names(old, rows, matches, error) &&
              check_lengths(old, rows, error) && check_first_row(old, rows, folder, error);
    for (size_t i = 0; ok && i < old->count; i++)
        ok = match_types(old, rows, &matches[i], error);
    return ok;
}
