#include "column/column_copy.h"

#include <stdlib.h>

#include "column/column_writer.h"

static bool copy_rows(const struct column *column, struct column_writer *writer,
                      const struct dictionary *words, struct error *error)
{
    const struct column_info *info = &column->info;
    uint64_t size = column_row_bytes(info),
             most = MIN(divide_up(COLUMN_BLOCK_BYTES, size), info->rows);
    uint8_t *elements = malloc(most * (size + 1) + 1), *present = elements + most * size;
    bool ok = elements || error_memory(error);
    for (uint64_t first = 0; ok && first < info->rows; first += most) {
        uint64_t count = MIN(most, info->rows - first);
        const uint8_t *validity = NULL;
        ok = column_read(column, first * size, count * size, elements, error);
        if (ok && column_has_validity(info))
            ok = (validity = column_validity(column, first, count, error)) != NULL;
        for (uint64_t row = 0; validity && row < count; row++)
            present[row] = validity_has(validity, first + row);
        if (ok)
            ok = column_writer_append_rows(writer, words, elements, validity ? present : NULL,
                                           count, error);
    }
    free(elements);
    return ok;
}

bool column_copy(const struct column *column, struct column_folder *folder, struct column *copy,
                 struct error *error)
{
    struct dictionary words;
    bool is_text = column->info.dtype == DTYPE_TEXT;
    if (is_text && !column_dictionary(column, &words, error))
        return false;
    struct column_writer *writer = column_writer_open_as(folder, &column->info, error);
    if (writer && copy_rows(column, writer, is_text ? &words : NULL, error))
        return column_writer_finish(writer, copy, error);
    column_writer_abort(writer);
    return false;
}
