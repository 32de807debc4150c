/* NumPy's .npy, and raw, which is the same elements without a header. */
#include <stdio.h>
#include <stdlib.h>

#include "codecs/export_column.h"
#include "column/npy_header.h"

enum {
    HEADER_BYTES = 128
};

static bool starts_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}

/* NumPy's strings are UTF-32, padded with zeros. */
static void put_text(struct bytes *out, const char *text, size_t length, size_t characters)
{
    for (size_t at = 0; characters > 0; characters--) {
        uint32_t point = at < length ? (unsigned char)text[at++] : 0;
        point &= point >= 0xF0 ? 0x07 : point >= 0xE0 ? 0x0F : point >= 0xC0 ? 0x1F : 0x7F;
        while (at < length && !starts_character(text[at]))
            point = point << 6 | (text[at++] & 0x3F);
        bytes_append(out, &point, sizeof point);
    }
}

static size_t most_characters(const struct dictionary *dictionary)
{
    size_t most = 1;
    for (uint32_t code = 0; code < dictionary->count; code++) {
        size_t length, characters = 0;
        const char *text = dictionary_word(dictionary, code, &length);
        for (size_t i = 0; i < length; i++)
            characters += starts_character(text[i]);
        most = MAX(most, characters);
    }
    return most;
}

static void measure_raw(struct export *export)
{
    const struct export_column *column = export->columns;
    const struct column_info *info = &column->stored->info;
    export->layout = (struct export_layout){
        .cell_bytes = dtype_size(info->dtype),
        .cell = column->first * MAX(info->width, 1),
        .end = column->end * MAX(info->width, 1),
    };
}

static void measure_npy(struct export *export)
{
    const struct export_column *column = export->columns;
    measure_raw(export);
    export->layout.header_bytes = HEADER_BYTES;
    if (column->stored->info.dtype == DTYPE_TEXT)
        export->layout.cell_bytes = most_characters(&column->text.words) * sizeof(uint32_t);
    else if (column->stored->info.dtype == DTYPE_DATE)
        export->layout.cell_bytes = sizeof(int64_t);
}

static size_t characters_of(const struct export *export)
{
    return export->layout.cell_bytes / sizeof(uint32_t);
}

static void put_header(struct export *export, struct bytes *out)
{
    const struct export_column *column = export->columns;
    const struct column_info *info = &column->stored->info;
    char descr[NPY_DESCR_SIZE];
    if (info->dtype == DTYPE_TEXT) {
        snprintf(descr, sizeof descr, "<U%zu", characters_of(export));
    } else if (dtype_is_time(info->dtype)) {
        static const char *const units[] = {"s", "ms", "us", "ns"};
        snprintf(descr, sizeof descr, "<M8[%s]",
                 info->dtype == DTYPE_DATE ? "D" : units[info->time_digits / 3]);
    } else if (info->dtype == DTYPE_BOOL) {
        snprintf(descr, sizeof descr, "|b1");
    } else {
        npy_descr(info->dtype, descr);
    }
    npy_put_header(out, descr, column->end - column->first, info->width, HEADER_BYTES);
}

/* As bytes_reserve, but an empty string gets room that the kernel is quick to fill. */
static char *reserve_aligned(struct bytes *out, size_t length)
{
    bool suits = out->capacity > length && (uintptr_t)out->data % COPY_ALIGNMENT == 0;
    if (out->length == 0 && !out->failed && !suits) {
        size_t capacity = round_up(length + 1, COPY_ALIGNMENT);
        bytes_free(out);
        out->data = aligned_alloc(COPY_ALIGNMENT, capacity);
        out->capacity = out->data ? capacity : 0;
    }
    return bytes_reserve(out, length);
}

/* The rest of a block goes from the file straight into the piece, and is checked there. */
static bool step_raw(struct export *export, struct bytes *out, struct error *error)
{
    struct export_layout *layout = &export->layout;
    uint64_t offset = layout->cell * layout->cell_bytes;
    size_t length = MIN(COLUMN_BLOCK_BYTES - offset % COLUMN_BLOCK_BYTES,
                        (layout->end - layout->cell) * layout->cell_bytes);
    char *room = reserve_aligned(out, length);
    if (!room)
        return error_memory(error);
    if (length > 0 && !column_read(export->columns->stored, offset, length, room, error))
        return false;
    bytes_resize(out, out->length + length);
    layout->cell += length / layout->cell_bytes;
    export->finished = layout->cell == layout->end;
    export->yields = true;
    return true;
}

static bool put_word(struct export *export, struct bytes *out, struct error *error)
{
    size_t length;
    const char *text = export_column_take_text(export->columns, &length, error);
    if (text)
        put_text(out, text, length, characters_of(export));
    return text != NULL;
}

/* NumPy's dates are 64 bits too, and the lowest is NaT: not a time. */
static bool put_time(struct export_column *column, struct bytes *out, struct error *error)
{
    bool is_missing;
    if (!export_column_skip_missing(column, &is_missing, error))
        return false;
    int64_t value = INT64_MIN;
    if (!is_missing) {
        const void *row = export_column_take_rows(column, &(uint64_t){1}, error);
        if (!row)
            return false;
        value = dtype_load(column->stored->info.dtype, row, 0).i;
    }
    bytes_append(out, &value, sizeof value);
    return true;
}

static bool step_npy(struct export *export, struct bytes *out, struct error *error)
{
    struct export_column *column = export->columns;
    const struct column_info *info = &column->stored->info;
    if (!export->started)
        put_header(export, out);
    bool is_as_stored =
        info->dtype != DTYPE_TEXT && info->dtype != DTYPE_DATE && !column_has_validity(info);
    if (is_as_stored)
        return step_raw(export, out, error);
    export->finished = export->layout.cell == export->layout.end;
    if (export->finished)
        return true;
    column->row = export->layout.cell++;
    return info->dtype == DTYPE_TEXT ? put_word(export, out, error) : put_time(column, out, error);
}

static bool check_array(const struct export_request *request, bool has_nat, struct error *error)
{
    if (request->count != 1)
        return export_refuse_table(request, "npy and raw hold one array, and this is a table",
                                   error);
    const struct column_info *info = &request->columns[0].info;
    const char *name = request->names ? request->names[0] : NULL;
    if (column_has_validity(info) && !(has_nat && dtype_is_time(info->dtype)))
        return error_invalid(error, "format",
                             "%.200s has missing values, which %s cannot mark in %s; ask for json, "
                             "csv, parquet or arrow",
                             name ? name : "the array", request->format->name,
                             dtype_name(info->dtype));
    return true;
}

static bool check_npy(const struct export_request *request, struct error *error)
{
    return check_array(request, true, error);
}

static bool check_raw(const struct export_request *request, struct error *error)
{
    if (!check_array(request, false, error))
        return false;
    if (request->columns[0].info.dtype == DTYPE_TEXT)
        return error_invalid(error, "format", "text has no raw form; ask for json, csv or npy");
    return true;
}

const struct export_format export_npy = {
    .name = "npy",
    .content_type = "application/octet-stream",
    .reads_all_words = true, /* the longest gives the type, which all pages share */
    .check = check_npy,
    .measure = measure_npy,
    .step = step_npy,
};

const struct export_format export_raw = {
    .name = "raw",
    .content_type = "application/octet-stream",
    .check = check_raw,
    .measure = measure_raw,
    .step = step_raw,
};
