#include "codecs/export_column.h"

#include <stdlib.h>
#include <string.h>

#include "codecs/number.h"

/* Each column of an appended table needs a buffer, and there may be many. */
#define SERIES_STEP_BYTES (128 * KIB)

bool export_column_open(struct export_column *column, const struct export_request *request,
                        size_t index, struct error *error)
{
    const struct column *stored = &request->columns[index];
    const struct column_info *info = &stored->info;
    uint64_t first = MIN(request->offset, info->rows);
    *column = (struct export_column){
        .stored = stored,
        .name = request->is_table ? request->names[index] : NULL,
        .first = first,
        .end = first + MIN(request->limit, info->rows - first),
        .row = first,
    };
    bool checks_all = column->end - first == info->rows || request->format->reads_all_words;
    if (info->dtype == DTYPE_TEXT && !word_reader_open(&column->text, stored, checks_all, error))
        return false;
    column->step = info->series && request->count > 1 ? SERIES_STEP_BYTES : COLUMN_BLOCK_BYTES;
    if (!info->series && (!info->file || request->count > 1))
        return true;
    uint64_t window_bytes = MIN(column->step, column_data_bytes(info)) + column_row_bytes(info);
    column->buffer = aligned_alloc(COPY_ALIGNMENT, round_up(window_bytes, COPY_ALIGNMENT));
    return column->buffer || error_memory(error);
}

void export_column_close(struct export_column *column)
{
    word_reader_close(&column->text);
    free(column->buffer);
}

/* A window ends with the last row that starts in its first row's block. */
static bool slide_window(struct export_column *column, struct error *error)
{
    uint64_t row_bytes = column_row_bytes(&column->stored->info), start = column->row * row_bytes;
    uint64_t block_end = round_up(start + 1, column->step);
    uint64_t count = MIN(divide_up(block_end, row_bytes), column->end) - column->row;
    if (!column->buffer)
        column->window = column_rows(column->stored, column->row, count, error);
    else if (column_read(column->stored, start, count * row_bytes, column->buffer, error))
        column->window = column->buffer;
    else
        column->window = NULL;
    if (column->window && column_has_validity(&column->stored->info)) {
        column->validity = column_validity(column->stored, column->row, count, error);
        column->window = column->validity ? column->window : NULL;
    }
    column->window_end = column->window ? column->row + count : 0;
    return column->window != NULL;
}

const void *export_column_peek_rows(struct export_column *column, uint64_t *count,
                                    struct error *error)
{
    if (column->row >= column->window_end && !slide_window(column, error))
        return NULL;
    *count = MIN(*count, column->window_end - column->row);
    return column->window;
}

const void *export_column_take_rows(struct export_column *column, uint64_t *count,
                                    struct error *error)
{
    const void *rows = export_column_peek_rows(column, count, error);
    if (!rows)
        return NULL;
    column->row += *count;
    column->window += *count * column_row_bytes(&column->stored->info);
    return rows;
}

bool export_column_skip_missing(struct export_column *column, bool *is_missing, struct error *error)
{
    if (column->row >= column->window_end && !slide_window(column, error))
        return false;
    *is_missing = column->validity && !validity_has(column->validity, column->row);
    return !*is_missing || export_column_take_rows(column, &(uint64_t){1}, error);
}

size_t export_spell(const struct column_info *info, union scalar value, char text[MOMENT_TEXT_SIZE])
{
    if (dtype_is_time(info->dtype))
        return moment_format(info, value.i, text);
    if (info->dtype == DTYPE_BOOL)
        return (size_t)(stpcpy(text, value.u ? "true" : "false") - text);
    return number_format(info->dtype, value, text);
}

const char *export_column_take_text(struct export_column *column, size_t *length,
                                    struct error *error)
{
    const uint32_t *code = export_column_take_rows(column, &(uint64_t){1}, error);
    return code ? word_reader_get(&column->text, *code, length, error) : NULL;
}

bool export_refuse_table(const struct export_request *request, const char *fault,
                         struct error *error)
{
    struct bytes names = {0};
    for (size_t i = 0; i < request->count && names.length < sizeof error->message; i++)
        bytes_printf(&names, "%s%s", i > 0 ? ", " : "", request->names[i]);
    error_fill(error, ERROR_INVALID_REQUEST, "format",
               "%s; ask for format=json, or for one column as /arrays/NAME:COLUMN/data: %s", fault,
               names.data ? names.data : "there are none");
    bytes_free(&names);
    return false;
}
