#include "ingest/arrow/destination.h"

#include <stdlib.h>
#include <string.h>

static bool is_present(const struct checked_piece *piece, size_t row)
{
    return !piece->present || piece->present[row];
}

static uint32_t index_at(const struct checked_piece *piece, size_t row)
{
    return piece->indices ? piece->indices[row] : (uint32_t)row;
}

bool destination_open(struct arrow_destination *column, const struct arrow_field *field,
                      enum dtype dtype, struct column_folder *folder, struct error *error)
{
    struct cast *cast = &column->cast;
    cast->from = column_type_of(&field->type);
    column->choice.is_spelled = field->is_spelled;
    if (field->is_decimal && field->is_spelled && dtype_is_float(dtype))
        return cast_refuse(cast, "decimals with more digits than a float keeps", dtype, error);
    if (field->is_decimal && !dtype_is_float(dtype)) {
        column->choice.is_spelled = true; /* its digits are the way to any exact type */
        cast->from.dtype = DTYPE_TEXT;
    }
    if (!cast_choose(cast, dtype, error))
        return false;
    column->writer = column_writer_open_as(folder, &cast->to, error);
    return column->writer != NULL;
}

static bool check_words(const struct arrow_piece *piece, struct checked_piece *checked)
{
    const uint64_t *starts = piece->buffers[ARROW_STARTS];
    size_t count = piece->sizes[ARROW_STARTS] / sizeof *starts;
    if (count-- == 0 || starts[count] != piece->sizes[ARROW_WORDS])
        return false;
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok &= starts[i] <= starts[i + 1];
    checked->words = (struct dictionary){
        .count = (uint32_t)count, .starts = starts, .text = piece->buffers[ARROW_WORDS]};
    if (piece->sizes[ARROW_ELEMENTS] == 0)
        return ok && count == piece->rows;

    if (piece->sizes[ARROW_ELEMENTS] != piece->rows * sizeof *checked->indices)
        return false;
    checked->indices = checked->elements;
    for (size_t row = 0; row < checked->rows; row++)
        ok &= checked->indices[row] < count || !is_present(checked, row);
    return ok;
}

static bool check_piece(const struct column_info *type, const struct arrow_piece *piece,
                        struct checked_piece *checked)
{
    *checked = (struct checked_piece){
        .rows = piece->rows,
        .present = piece->sizes[ARROW_PRESENT] > 0 ? piece->buffers[ARROW_PRESENT] : NULL,
        .elements = piece->buffers[ARROW_ELEMENTS],
    };
    if (piece->rows > ARROW_PIECE_ROWS)
        return false;
    if (checked->present && piece->sizes[ARROW_PRESENT] != piece->rows)
        return false;
    if (type->dtype == DTYPE_TEXT)
        return check_words(piece, checked);
    return piece->sizes[ARROW_ELEMENTS] == piece->rows * column_row_bytes(type);
}

static bool append_cast(struct arrow_destination *column, const struct checked_piece *piece,
                        struct error *error)
{
    const struct cast *cast = &column->cast;
    bool ok = true;
    for (size_t row = 0; ok && row < piece->rows; row++) {
        if (!is_present(piece, row)) {
            ok = column_writer_append_missing(column->writer, 1, error);
        } else if (cast->from.dtype == DTYPE_TEXT) {
            size_t length;
            const char *word = dictionary_word(&piece->words, index_at(piece, row), &length);
            ok = cast_text(cast, word, length, column->rows + row, column->writer, error);
        } else {
            union scalar value = dtype_load(cast->from.dtype, piece->elements, row);
            ok = cast_element(cast, value, column->rows + row, column->writer, error);
        }
    }
    return ok;
}

/* A dictionary may have words that no row uses, and a missing row has a word of its own. */
static bool select_used_words(struct checked_piece *piece, struct error *error)
{
    uint32_t *renumbered = piece->found; /* which is not needed yet */
    memset(renumbered, 0, piece->words.count * sizeof *renumbered);
    for (size_t row = 0; row < piece->rows; row++) {
        if (is_present(piece, row))
            renumbered[index_at(piece, row)] = true;
    }
    if (!dictionary_select(&piece->words, renumbered, &piece->used, error))
        return false;
    piece->words = piece->used;
    for (size_t row = 0; row < piece->rows; row++)
        piece->numbers[row] = is_present(piece, row) ? renumbered[index_at(piece, row)] : NO_WORD;
    return true;
}

static bool number_words(struct checked_piece *piece, struct error *error)
{
    piece->numbers = malloc((piece->rows + piece->words.count + 1) * sizeof *piece->numbers);
    if (!piece->numbers)
        return error_memory(error);
    piece->found = piece->numbers + piece->rows;
    if (piece->indices || piece->present)
        return select_used_words(piece, error);
    for (uint32_t row = 0; row < piece->rows; row++)
        piece->numbers[row] = row;
    return true;
}

bool destination_check(const struct arrow_destination *column, const struct arrow_piece *piece,
                       struct checked_piece *checked, struct error *error)
{
    const struct cast *cast = &column->cast;
    if (!check_piece(&cast->from, piece, checked))
        return error_set(error, ERROR_BAD_FILE,
                         "the file is damaged in column \"%.200s\"; save it again", cast->name);
    bool stays_text = cast->from.dtype == DTYPE_TEXT && cast->to.dtype == DTYPE_TEXT;
    return !stays_text || number_words(checked, error);
}

void destination_work_ahead(const struct arrow_destination *column, struct checked_piece *piece)
{
    if (piece->numbers && !piece->has_found)
        piece->has_found = column_writer_find_words(column->writer, &piece->words, piece->found);
}

bool destination_append(struct arrow_destination *column, struct checked_piece *piece,
                        struct error *error)
{
    struct column_writer *writer = column->writer;
    bool ok;
    if (column->cast.from.dtype != column->cast.to.dtype)
        ok = append_cast(column, piece, error);
    else if (piece->has_found)
        ok = column_writer_append_found(writer, &piece->words, piece->found, piece->numbers,
                                        piece->rows, error);
    else if (piece->numbers)
        ok = column_writer_append_words(writer, &piece->words, piece->numbers, piece->rows, error);
    else
        ok = column_writer_append_rows(writer, NULL, piece->elements, piece->present, piece->rows,
                                       error);
    column->rows += piece->rows;
    return ok;
}

void destination_free_piece(struct checked_piece *piece)
{
    dictionary_free(&piece->used);
    free(piece->numbers);
}

bool destination_finish(struct arrow_destination *column, struct column *finished,
                        struct error *error)
{
    struct column_writer *writer = column->writer;
    column->writer = NULL;
    return column_writer_finish(writer, finished, error);
}

void destination_close(struct arrow_destination *column)
{
    column_writer_abort(column->writer);
}
