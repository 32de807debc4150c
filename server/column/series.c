#include "column/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "column/segment.h"
#include "column/widening.h"

enum {
    STRETCH_ROWS = 1 << 16
};

static bool is_as_stored(const struct segment *segment, const struct column_info *type)
{
    return type->dtype != DTYPE_TEXT && column_types_agree(&segment->column->info, type);
}

static bool recode(const struct segment *segment, const uint32_t *codes, uint64_t count,
                   uint32_t *out, struct error *error)
{
    for (uint64_t i = 0; i < count; i++) {
        if (codes[i] >= segment->column->info.words)
            return series_is_damaged(error);
        out[i] = segment->codes[codes[i]];
    }
    return true;
}

/* Copies `count` of a segment's elements, from its element `first`, in the prefix's type. */
static bool convert(const struct segment *segment, const struct column_info *type, uint64_t first,
                    uint64_t count, void *out, struct error *error)
{
    const struct column_info *own = &segment->column->info;
    const union scalar missing = {.f = dtype_is_float(type->dtype) ? NAN : 0};
    if (column_has_no_values(own)) { /* or is blank, and "" is always the first word */
        for (uint64_t i = 0; i < count; i++)
            dtype_store(type->dtype, out, i, missing);
        return true;
    }

    uint64_t width = MAX(own->width, 1), row = first / width,
             rows = divide_up(first + count, width) - row;
    const char *elements = column_rows(segment->column, row, rows, error);
    if (!elements)
        return false;
    elements += first % width * dtype_size(own->dtype);
    if (type->dtype == DTYPE_TEXT)
        return recode(segment, (const void *)elements, count, out, error);
    if (is_as_stored(segment, type))
        return memcpy(out, elements, count * dtype_size(own->dtype));

    const uint8_t *validity = NULL;
    if (column_has_validity(own) &&
        !(validity = column_validity(segment->column, row, rows, error)))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        bool is_missing = validity && !validity_has(validity, row + i);
        dtype_store(type->dtype, out, i,
                    is_missing ? missing
                               : widen_value(dtype_load(own->dtype, elements, i), own, type));
    }
    return true;
}

static bool read_bytes(const struct column *column, uint64_t offset, size_t length,
                       void *destination, struct error *error)
{
    uint64_t size = dtype_size(column->info.dtype), width = MAX(column->info.width, 1);
    uint64_t at = offset / size, end = at + length / size;
    if (column->info.dtype == DTYPE_TEXT && !series_unite_words(column, error))
        return false;
    for (char *out = destination; at < end;) {
        const struct segment *segment = segment_at(column->series, at / width);
        uint64_t count = MIN(end, segment->end * width) - at;
        if (!convert(segment, &column->info, at - segment->first * width, count, out, error))
            return false;
        out += count * size;
        at += count;
    }
    return true;
}

typedef bool stretch_filler(const struct column *column, uint64_t first, uint64_t end, void *all,
                            struct error *error);

static bool fill_elements(const struct column *column, uint64_t first, uint64_t end, void *all,
                          struct error *error)
{
    uint64_t size = column_row_bytes(&column->info);
    return read_bytes(column, first * size, (end - first) * size, (char *)all + first * size,
                      error);
}

static bool fill_validity(const struct column *column, uint64_t first, uint64_t end, void *all,
                          struct error *error)
{
    for (uint64_t row = first; row < end;) {
        const struct segment *segment = segment_at(column->series, row);
        const struct column_info *own = &segment->column->info;
        uint64_t stop = MIN(end, segment->end);
        const uint8_t *validity = NULL;
        if (column_has_validity(own) &&
            !(validity = column_validity(segment->column, row - segment->first, stop - row, error)))
            return false;
        for (bool has_values = widening_missing(own, &column->info) == 0; row < stop; row++) {
            bool present = validity ? validity_has(validity, row - segment->first) : has_values;
            ((uint8_t *)all)[row / 8] |= present << row % 8;
        }
    }
    return true;
}

/* Returns the contents for all rows, `bytes` long, of which those asked for are ready. */
static const void *make_ready(const struct column *column, struct lazy_rows *lazy, uint64_t bytes,
                              stretch_filler *fill, uint64_t first, uint64_t count,
                              struct error *error)
{
    uint64_t rows = column->info.rows;
    pthread_mutex_lock(&column->series->lock);
    if (!lazy->is_ready)
        lazy->is_ready = calloc(rows / STRETCH_ROWS + 1, sizeof *lazy->is_ready);
    bool ok = lazy->is_ready ? scratch_grow(&lazy->contents, bytes, error) : error_memory(error);
    for (uint64_t at = first / STRETCH_ROWS; ok && at * STRETCH_ROWS < first + count; at++) {
        if (!lazy->is_ready[at])
            ok = lazy->is_ready[at] =
                fill(column, at * STRETCH_ROWS, MIN((at + 1) * STRETCH_ROWS, rows),
                     lazy->contents.data, error);
    }
    const void *all = ok ? lazy->contents.data : NULL;
    pthread_mutex_unlock(&column->series->lock);
    return all;
}

static const void *give_rows(const struct column *column, uint64_t first, uint64_t count,
                             struct error *error)
{
    const struct segment *segment = segment_at(column->series, first);
    if (count == 0 || (first + count <= segment->end && is_as_stored(segment, &column->info)))
        return column_rows(segment->column, first - segment->first, count, error);
    const char *all =
        make_ready(column, &column->series->elements, column_data_bytes(&column->info),
                   fill_elements, first, count, error);
    return all ? all + first * column_row_bytes(&column->info) : NULL;
}

static const uint8_t *give_validity(const struct column *column, uint64_t first, uint64_t count,
                                    struct error *error)
{
    return make_ready(column, &column->series->validity, divide_up(column->info.rows, 64) * 8,
                      fill_validity, first, count, error);
}

static bool give_dictionary(const struct column *column, struct dictionary *words,
                            struct error *error)
{
    if (!series_unite_words(column, error))
        return false;
    *words = column->series->united->dictionary;
    return true;
}

const struct column *series_segment_at(const struct column *column, uint64_t row, uint64_t *first)
{
    const struct segment *segment = column->series ? segment_at(column->series, row) : NULL;
    *first = segment ? segment->first : 0;
    return segment ? segment->column : column;
}

const struct dictionary *series_segment_words(const struct column *column, uint64_t row,
                                              struct error *error)
{
    struct segment *segment = (struct segment *)segment_at(column->series, row);
    struct dictionary words = segment->words;
    if (!words.starts && !column_dictionary(segment->column, &words, error))
        return NULL;
    segment->words = words;
    return &segment->words;
}

void series_close_segments(struct column *segments, size_t count)
{
    for (size_t i = 0; segments && i < count; i++)
        column_close(&segments[i]);
    free(segments);
}

static void close_series(struct column *column)
{
    struct series *series = column->series;
    series_close_segments(series->columns, series->count);
    united_words_release(series->united);
    scratch_clear(&series->elements.contents);
    scratch_clear(&series->validity.contents);
    free(series->elements.is_ready);
    free(series->validity.is_ready);
    free(series);
}

static bool line_up(struct column *column, const struct column_info *prefix,
                    struct column *segments, size_t count, struct column_folder *folder,
                    struct error *error)
{
    static const struct column_methods methods = {
        .rows = give_rows,
        .read = read_bytes,
        .validity = give_validity,
        .dictionary = give_dictionary,
        .close = close_series,
    };
    struct series *series = calloc(1, sizeof *series + count * sizeof *series->segments);
    if (!series) {
        series_close_segments(segments, count);
        return error_memory(error);
    }
    *series = (struct series){
        .columns = segments,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .elements.contents.folder = folder,
        .validity.contents.folder = folder,
        .count = count,
    };
    *column = (struct column){.info = *prefix, .fd = -1, .methods = &methods, .series = series};

    uint64_t rows = 0;
    bool ok = count > 0;
    for (size_t i = 0; i < count; i++) {
        const struct column_info *own = &segments[i].info;
        series->segments[i] =
            (struct segment){&segments[i], rows, MIN(rows + own->rows, prefix->rows)};
        ok &= rows < prefix->rows && own->rows > 0 &&
              (column_has_no_values(own) ||
               (own->width == prefix->width &&
                (own->dtype == DTYPE_TEXT) == (prefix->dtype == DTYPE_TEXT)));
        rows += own->rows;
    }
    if (ok && rows >= prefix->rows)
        return true;
    column_close(column);
    return series_is_damaged(error);
}

bool series_join(struct column *column, const struct column_info *prefix, struct column *segments,
                 size_t count, enum series_words words, struct column_folder *folder,
                 struct error *error)
{
    if (!line_up(column, prefix, segments, count, folder, error))
        return false;
    if (prefix->dtype != DTYPE_TEXT || words == WORDS_WHEN_READ ||
        series_describe_text(column, words == WORDS_REMEMBERED, error))
        return true;
    column_close(column);
    return false;
}
