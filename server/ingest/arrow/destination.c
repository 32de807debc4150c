#include "ingest/arrow/destination.h"

#include <stdlib.h>

/* A piece whose sizes have been found to agree. */
struct checked_piece {
    size_t rows;
    const uint8_t *present; /* NULL if all are */
    const void *elements;
    const uint32_t *indices; /* NULL if each row has its own word */
    struct dictionary words;
};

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
static bool append_used_words(struct column_writer *writer, const struct checked_piece *piece,
                              uint32_t *numbers, struct error *error)
{
    uint32_t *renumbered = calloc(piece->words.count + 1UL, sizeof *renumbered);
    if (!renumbered)
        return error_memory(error);
    for (size_t row = 0; row < piece->rows; row++) {
        if (is_present(piece, row))
            renumbered[index_at(piece, row)] = true;
    }
    struct dictionary used = {0};
    bool ok = dictionary_select(&piece->words, renumbered, &used, error);
    for (size_t row = 0; ok && row < piece->rows; row++)
        numbers[row] = is_present(piece, row) ? renumbered[index_at(piece, row)] : NO_WORD;
    if (ok)
        ok = column_writer_append_words(writer, &used, numbers, piece->rows, error);
    dictionary_free(&used);
    free(renumbered);
    return ok;
}

static bool append_text(struct column_writer *writer, const struct checked_piece *piece,
                        struct error *error)
{
    uint32_t *numbers = malloc((piece->rows + 1) * sizeof *numbers);
    if (!numbers)
        return error_memory(error);
    bool ok;
    if (piece->indices || piece->present) {
        ok = append_used_words(writer, piece, numbers, error);
    } else {
        for (uint32_t row = 0; row < piece->rows; row++)
            numbers[row] = row;
        ok = column_writer_append_words(writer, &piece->words, numbers, piece->rows, error);
    }
    free(numbers);
    return ok;
}

bool destination_append(struct arrow_destination *column, const struct arrow_piece *piece,
                        struct error *error)
{
    const struct cast *cast = &column->cast;
    struct checked_piece checked;
    if (!check_piece(&cast->from, piece, &checked))
        return error_set(error, ERROR_BAD_FILE,
                         "the file is damaged in column \"%.200s\"; save it again", cast->name);
    bool ok;
    if (cast->from.dtype != cast->to.dtype)
        ok = append_cast(column, &checked, error);
    else if (cast->to.dtype == DTYPE_TEXT)
        ok = append_text(column->writer, &checked, error);
    else
        ok = column_writer_append_rows(column->writer, NULL, checked.elements, checked.present,
                                       checked.rows, error);
    column->rows += checked.rows;
    return ok;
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
