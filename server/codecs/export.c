/*
 * Each column is copied a window at a time, checked, and written out row by row. An export is a
 * series of sections: JSON has one for each column, and the other formats have one in all.
 */
#include "codecs/export.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codecs/json.h"
#include "codecs/npy.h"

#define PIECE_BYTES MIB
#define ALL_WINDOWS_BYTES (32 * MIB)

enum {
    NPY_HEADER_BYTES = 128
};

struct source {
    const struct column *column;
    const char *name;
    struct dictionary dictionary;
    uint64_t first, end; /* the rows asked for */
    const char *window;
    char *buffer;
    uint64_t window_first, window_end;
};

struct export
{
    enum export_format format;
    bool is_table;
    size_t section;
    bool in_section;
    uint64_t row;
    size_t characters; /* in each text of a .npy file */
    size_t count;
    struct source sources[];
};

static size_t section_count(const struct export *export)
{
    return export->format == EXPORT_JSON ? MAX(export->count, 1) : 1;
}

static bool slide_window(const struct export *export, struct source *source, struct error *error)
{
    const struct column *column = source->column;
    uint64_t row_bytes = column_row_bytes(&column->info), row = export->row;
    source->window_first = row;
    if (!column->info.file) {
        source->window_end = source->end;
        source->window = column_rows(column, row, source->end - row, error);
        return source->window != NULL;
    }
    uint64_t capacity = MAX(MIN(PIECE_BYTES, ALL_WINDOWS_BYTES / export->count) / row_bytes, 1);
    if (!source->buffer)
        source->buffer =
            aligned_alloc(COPY_ALIGNMENT, round_up(capacity * row_bytes, COPY_ALIGNMENT));
    if (!source->buffer)
        return error_memory(error);
    uint64_t count = MIN(capacity - row % capacity, source->end - row);
    if (!column_read(column, row * row_bytes, count * row_bytes, source->buffer, error))
        return false;
    source->window = source->buffer;
    source->window_end = row + count;
    return true;
}

/* The elements of the export's current row. */
static const void *current_row(const struct export *export, struct source *source,
                               struct error *error)
{
    if (export->row >= source->window_end && !slide_window(export, source, error))
        return NULL;
    return source->window +
           (export->row - source->window_first) * column_row_bytes(&source->column->info);
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text. */
static void put_csv_text(struct bytes *out, const char *text, size_t length)
{
    size_t blanks = 0;
    while (blanks < length && is_one_of(text[blanks], " \t\r\n"))
        blanks++;
    bool is_formula = (blanks < length && is_one_of(text[blanks], "=+-@")) ||
                      (blanks > 0 && is_one_of(text[0], "\t\r"));
    bool quoted = length == 0 || blanks > 0 || text[0] == '#' || text[length - 1] == ' ';
    for (size_t i = 0; i < length && !quoted; i++)
        quoted = is_one_of(text[i], ",;|\"\t\r\n");
    bytes_append(out, "\"", quoted);
    bytes_append(out, "'", is_formula);
    for (const char *quote; (quote = memchr(text, '"', length));) {
        size_t through = (size_t)(quote + 1 - text);
        bytes_append(out, text, through);
        bytes_putc(out, '"');
        text += through;
        length -= through;
    }
    bytes_append(out, text, length);
    bytes_append(out, "\"", quoted);
}

static bool starts_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}

/* NumPy's strings are UTF-32, padded with zeros. */
static void put_npy_text(struct bytes *out, const char *text, size_t length, size_t characters)
{
    for (size_t at = 0; characters > 0; characters--) {
        uint32_t point = at < length ? (unsigned char)text[at++] : 0;
        point &= point >= 0xF0 ? 0x07 : point >= 0xE0 ? 0x0F : point >= 0xC0 ? 0x1F : 0x7F;
        while (at < length && !starts_character(text[at]))
            point = point << 6 | (text[at++] & 0x3F);
        bytes_append(out, &point, sizeof point);
    }
}

static bool put_text(const struct export *export, const struct source *source, uint32_t code,
                     struct bytes *out, struct error *error)
{
    if (code >= source->dictionary.count)
        return error_set(error, ERROR_DAMAGED_ARRAY, "a stored text is not in its dictionary");
    size_t length;
    const char *text = dictionary_word(&source->dictionary, code, &length);
    if (export->format == EXPORT_JSON)
        json_put_text(out, text, length);
    else if (export->format == EXPORT_CSV)
        put_csv_text(out, text, length);
    else
        put_npy_text(out, text, length, export->characters);
    return true;
}

static void put_numbers(const struct export *export, const struct column_info *info,
                        const void *row, struct bytes *out)
{
    bool bracketed = export->format == EXPORT_JSON && info->width > 0;
    if (bracketed)
        bytes_putc(out, '[');
    for (size_t i = 0; i < MAX(info->width, 1); i++) {
        char text[NUMBER_TEXT_SIZE];
        union scalar value = dtype_load(info->dtype, row, i);
        if (i > 0)
            bytes_putc(out, ',');
        if (export->format == EXPORT_JSON)
            json_put_number(out, info->dtype, value);
        else
            bytes_append(out, text, number_format(info->dtype, value, text));
    }
    if (bracketed)
        bytes_putc(out, ']');
}

static bool put_cell(const struct export *export, struct source *source, struct bytes *out,
                     struct error *error)
{
    const void *row = current_row(export, source, error);
    if (!row)
        return false;
    if (source->column->info.dtype == DTYPE_TEXT)
        return put_text(export, source, *(const uint32_t *)row, out, error);
    put_numbers(export, &source->column->info, row, out);
    return true;
}

static bool put_binary_rows(struct export *export, struct bytes *out, struct error *error)
{
    struct source *source = export->sources;
    const void *rows = current_row(export, source, error);
    if (!rows)
        return false;
    uint64_t row_bytes = column_row_bytes(&source->column->info);
    uint64_t count = MIN(source->window_end - export->row, divide_up(PIECE_BYTES, row_bytes));
    bytes_append(out, rows, count * row_bytes);
    export->row += count;
    return true;
}

/* Writes one row or more of the current section. */
static bool put_rows(struct export *export, struct bytes *out, struct error *error)
{
    struct source *source = &export->sources[export->section];
    bool ok = true;
    if (export->format == EXPORT_CSV) {
        for (size_t i = 0; ok && i < export->count; i++) {
            ok = put_cell(export, &source[i], out, error);
            bytes_putc(out, i + 1 < export->count ? ',' : '\n');
        }
    } else if (export->format == EXPORT_JSON || source->column->info.dtype == DTYPE_TEXT) {
        if (export->format == EXPORT_JSON && export->row > source->first)
            bytes_putc(out, ',');
        ok = put_cell(export, source, out, error);
    } else {
        return put_binary_rows(export, out, error);
    }
    export->row++;
    return ok;
}

static void put_npy_header(struct export *export, struct bytes *out)
{
    const struct source *source = export->sources;
    const struct column_info *info = &source->column->info;
    char descr[NPY_DESCR_SIZE];
    export->characters = 1;
    for (uint32_t code = 0; code < source->dictionary.count; code++) {
        size_t length, characters = 0;
        const char *text = dictionary_word(&source->dictionary, code, &length);
        for (size_t i = 0; i < length; i++)
            characters += starts_character(text[i]);
        export->characters = MAX(export->characters, characters);
    }
    if (info->dtype == DTYPE_TEXT)
        snprintf(descr, sizeof descr, "<U%zu", export->characters);
    else
        npy_descr(info->dtype, descr);
    npy_put_header(out, descr, source->end - source->first, info->width, NPY_HEADER_BYTES);
}

static void start_section(struct export *export, struct bytes *out)
{
    const struct source *source = &export->sources[export->section];
    export->row = source->first;
    if (export->format == EXPORT_NPY) {
        put_npy_header(export, out);
    } else if (export->format == EXPORT_CSV && export->is_table) {
        for (size_t i = 0; i < export->count; i++) {
            put_csv_text(out, source[i].name, strlen(source[i].name));
            bytes_putc(out, i + 1 < export->count ? ',' : '\n');
        }
    } else if (export->format == EXPORT_JSON) {
        if (export->is_table)
            bytes_putc(out, export->section == 0 ? '{' : ',');
        if (export->is_table && export->count > 0) {
            json_put_string(out, source->name);
            bytes_putc(out, ':');
        }
        bytes_append(out, "[", export->count > 0);
    }
}

static void end_section(struct export *export, struct bytes *out)
{
    struct source *source = &export->sources[export->section++];
    free(source->buffer);
    source->buffer = NULL;
    if (export->format != EXPORT_JSON)
        return;
    bytes_append(out, "]", export->count > 0);
    bytes_append(out, "}", export->is_table && export->section == section_count(export));
}

bool export_next(struct export *export, struct bytes *out, struct error *error)
{
    size_t limit = out->length + PIECE_BYTES;
    while (export->section < section_count(export) && out->length < limit && !out->failed) {
        if (!export->in_section)
            start_section(export, out);
        export->in_section = export->row < export->sources[export->section].end;
        if (!export->in_section)
            end_section(export, out);
        else if (!put_rows(export, out, error))
            return false;
    }
    return bytes_check(out, error);
}

static bool refuse_table(const struct export_request *request, const char *fault,
                         struct error *error)
{
    struct bytes names = {0};
    for (size_t i = 0; i < request->count; i++)
        bytes_printf(&names, "%s%s", i > 0 ? ", " : "", request->names[i]);
    error_fill(error, ERROR_INVALID_REQUEST, "format",
               "%s; ask for format=json, or for one column as /arrays/NAME:COLUMN/data: %s", fault,
               names.data ? names.data : "there are none");
    bytes_free(&names);
    return false;
}

static bool check_fit(const struct export_request *request, struct error *error)
{
    if (request->format == EXPORT_JSON)
        return true;
    if (request->format != EXPORT_CSV && request->count != 1)
        return refuse_table(request, "npy and raw hold one array, and this is a table", error);
    for (size_t i = 0; i < request->count; i++) {
        const struct column_info *info = &request->columns[i].info;
        if (request->format == EXPORT_RAW && info->dtype == DTYPE_TEXT)
            return error_invalid(error, "format", "text has no raw form; ask for json, csv or npy");
        if (info->rows != request->columns[0].info.rows)
            return refuse_table(request, "CSV needs columns of one length", error);
        if (request->format == EXPORT_CSV && request->is_table && info->width > 0)
            return refuse_table(request, "a CSV table cannot hold a 2-D column", error);
    }
    return true;
}

struct export *export_open(const struct export_request *request, struct error *error)
{
    if (!check_fit(request, error))
        return NULL;
    struct export *export =
        calloc(1, sizeof *export + MAX(request->count, 1) * sizeof(struct source));
    if (!export) {
        (void)error_memory(error);
        return NULL;
    }
    export->format = request->format;
    export->is_table = request->is_table;
    export->count = request->count;
    for (size_t i = 0; i < request->count; i++) {
        struct source *source = &export->sources[i];
        const struct column *column = source->column = &request->columns[i];
        source->name = request->is_table ? request->names[i] : NULL;
        source->first = MIN(request->offset, column->info.rows);
        source->end = source->first + MIN(request->limit, column->info.rows - source->first);
        if (column->info.dtype == DTYPE_TEXT &&
            !column_dictionary(column, &source->dictionary, error)) {
            export_close(export);
            return NULL;
        }
    }
    return export;
}

void export_close(struct export *export)
{
    for (size_t i = 0; export && i < export->count; i++)
        free(export->sources[i].buffer);
    free(export);
}

bool export_json_list(const struct column *column, struct bytes *out, struct error *error)
{
    struct export_request request = {
        .format = EXPORT_JSON, .count = 1, .columns = column, .limit = UINT64_MAX};
    struct export *export = export_open(&request, error);
    bool ok = export != NULL;
    while (ok && export->section == 0)
        ok = export_next(export, out, error);
    export_close(export);
    return ok;
}
