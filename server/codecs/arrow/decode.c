/* Cuts Arrow's arrays into pieces. Values that lie as clerkd holds them are sent from where they
 * are. */
#include "codecs/arrow/decode.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "codecs/arrow/batches.h"
#include "codecs/arrow/decimal.h"
#include "codecs/number.h"

#define PIECE_BYTES (4 * MIB)
#define DAY_MS INT64_C(86400000)

struct file_decoder {
    const struct field *field;
    const struct ArrowArray *array;
    bool is_spelled;
    int64_t first; /* the piece's first row */
    struct arrow_piece piece;
    struct bytes *room; /* for each of its buffers */
};

static void *make_buffer(struct file_decoder *decoder, enum arrow_buffer buffer, size_t size)
{
    void *data = program_resize(&decoder->room[buffer], size);
    decoder->piece.buffers[buffer] = data;
    decoder->piece.sizes[buffer] = size;
    return data;
}

static void mark_missing(struct file_decoder *decoder, uint64_t row)
{
    struct arrow_piece *piece = &decoder->piece;
    if (piece->sizes[ARROW_PRESENT] == 0)
        memset(make_buffer(decoder, ARROW_PRESENT, piece->rows), true, piece->rows);
    decoder->room[ARROW_PRESENT].data[row] = false;
}

/* Of an array that is neither a dictionary nor runs. */
static void mark_nulls(struct file_decoder *decoder)
{
    const struct ArrowArray *array = decoder->array;
    for (uint64_t row = 0; array->null_count != 0 && row < decoder->piece.rows; row++) {
        if (!field_has_value(array, array->offset + decoder->first + (int64_t)row))
            mark_missing(decoder, row);
    }
}

static void take_in_place(struct file_decoder *decoder)
{
    const struct ArrowArray *array = decoder->array;
    struct arrow_piece *piece = &decoder->piece;
    struct field_value first = {.array = array, .index = array->offset + decoder->first};
    piece->buffers[ARROW_ELEMENTS] = field_fixed(decoder->field, first);
    piece->sizes[ARROW_ELEMENTS] = piece->rows * decoder->field->size;
    mark_nulls(decoder);
}

static void convert_element(const struct field *field, struct field_value value, void *element)
{
    if (field->layout == LAYOUT_BOOL) {
        *(uint8_t *)element = validity_has(value.array->buffers[1], (uint64_t)value.index);
        return;
    }
    const void *fixed = field_fixed(field, value);
    if (field->layout == LAYOUT_HALF) {
        *(float *)element = (float)number_widen_half(*(const uint16_t *)fixed);
    } else if (field->layout == LAYOUT_DECIMAL) {
        *(double *)element = decimal_nearest(field, fixed);
    } else if (field->layout == LAYOUT_DATE64) {
        int64_t days =
            *(const int64_t *)fixed / DAY_MS; /* validation has seen that they are whole */
        if (days != (int32_t)days)
            program_fail(ERROR_BAD_FILE, "column \"%.200s\" has a date millions of years away",
                         field->name);
        *(int32_t *)element = (int32_t)days;
    } else {
        memcpy(element, fixed, field->size);
    }
}

static void take_elements(struct file_decoder *decoder, size_t size)
{
    uint64_t rows = decoder->piece.rows;
    char *elements = make_buffer(decoder, ARROW_ELEMENTS, rows * size);
    for (uint64_t row = 0; row < rows; row++) {
        struct field_value value;
        if (field_find(decoder->field, decoder->array, decoder->first + (int64_t)row, &value))
            convert_element(decoder->field, value, elements + row * size);
        else
            mark_missing(decoder, row);
    }
}

static size_t spell_time(const struct field *field, const void *value, char *text)
{
    int64_t units = dtype_load(field->size == 4 ? DTYPE_INT32 : DTYPE_INT64, value, 0).i;
    int64_t per_second = time_units((unsigned)field->decimals);
    int seconds = (int)(units / per_second);
    int length = sprintf(text, "%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (field->decimals > 0)
        length +=
            sprintf(text + length, ".%0*" PRId64, MIN(field->decimals, 9), units % per_second);
    return (size_t)length;
}

static void put_hex(struct bytes *words, const char *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < length; i++) {
        char pair[] = {digits[(uint8_t)bytes[i] >> 4], digits[bytes[i] & 15]};
        program_append(words, pair, sizeof pair);
    }
}

static void put_word(struct file_decoder *decoder, struct field_value value)
{
    const struct field *field = decoder->field;
    struct bytes *words = &decoder->room[ARROW_WORDS];
    char text[DECIMAL_TEXT_SIZE];
    if (field->layout == LAYOUT_DECIMAL) {
        program_append(words, text, decimal_spell(field, field_fixed(field, value), text));
        return;
    }
    if (field->layout == LAYOUT_TIME) {
        program_append(words, text, spell_time(field, field_fixed(field, value), text));
        return;
    }
    size_t length;
    const char *bytes = field_bytes(field, value, &length);
    if (length > ARROW_MAX_TEXT_BYTES)
        program_fail(ERROR_TOO_LARGE, "column \"%.200s\" has a text of over %" PRIu64 " MiB",
                     field->name, ARROW_MAX_TEXT_BYTES / MIB);
    if (decoder->is_spelled)
        put_hex(words, bytes, length);
    else
        program_append(words, bytes, length);
}

static void end_words(struct file_decoder *decoder, uint64_t count)
{
    decoder->piece.sizes[ARROW_STARTS] = (count + 1) * sizeof(uint64_t);
    decoder->piece.sizes[ARROW_WORDS] = decoder->room[ARROW_WORDS].length;
    decoder->piece.buffers[ARROW_WORDS] = decoder->room[ARROW_WORDS].data;
}

/* A word for each row. Long ones end the piece early. */
static void take_words(struct file_decoder *decoder)
{
    struct arrow_piece *piece = &decoder->piece;
    const struct bytes *words = &decoder->room[ARROW_WORDS];
    uint64_t *starts = make_buffer(decoder, ARROW_STARTS, (piece->rows + 1) * sizeof *starts);
    uint64_t row = starts[0] = 0;
    make_buffer(decoder, ARROW_WORDS, 0);
    for (; row < piece->rows && words->length < PIECE_BYTES; starts[++row] = words->length) {
        struct field_value value;
        if (field_find(decoder->field, decoder->array, decoder->first + (int64_t)row, &value))
            put_word(decoder, value);
        else
            mark_missing(decoder, row);
    }
    piece->rows = row;
    piece->sizes[ARROW_PRESENT] = MIN(piece->sizes[ARROW_PRESENT], row);
    end_words(decoder, row);
}

/* Plain text already lies end to end. False if there is too much of it for one piece. */
static bool take_words_in_place(struct file_decoder *decoder)
{
    const struct field *field = decoder->field;
    const struct ArrowArray *array = decoder->array;
    struct arrow_piece *piece = &decoder->piece;
    if (field->encoding != FIELD_PLAIN || field->layout != LAYOUT_TEXT || field->size == 0)
        return false;
    int64_t first = array->offset + decoder->first, base = field_offset(field, array, first);
    uint64_t bytes = (uint64_t)(field_offset(field, array, first + (int64_t)piece->rows) - base);
    if (bytes == 0 || bytes > PIECE_BYTES)
        return false;

    uint64_t *starts = make_buffer(decoder, ARROW_STARTS, (piece->rows + 1) * sizeof *starts);
    for (int64_t row = 0, rows = (int64_t)piece->rows; row <= rows; row++)
        starts[row] = (uint64_t)(field_offset(field, array, first + row) - base);
    piece->buffers[ARROW_WORDS] = (const char *)array->buffers[2] + base;
    piece->sizes[ARROW_WORDS] = bytes;
    mark_nulls(decoder);
    return true;
}

/* Sends the dictionary itself, and indices. False if that would be the longer way. */
static bool take_dictionary(struct file_decoder *decoder)
{
    const struct ArrowArray *array = decoder->array, *dictionary = array->dictionary;
    uint64_t rows = decoder->piece.rows;
    if (!dictionary || (uint64_t)dictionary->length > rows || dictionary->null_count != 0)
        return false;

    const struct bytes *words = &decoder->room[ARROW_WORDS];
    uint64_t *starts = make_buffer(decoder, ARROW_STARTS, (rows + 1) * sizeof *starts);
    starts[0] = 0;
    make_buffer(decoder, ARROW_WORDS, 0);
    for (int64_t i = 0; i < dictionary->length; starts[++i] = words->length) {
        if (words->length >= PIECE_BYTES)
            return false;
        put_word(decoder, (struct field_value){dictionary, dictionary->offset + i});
    }
    end_words(decoder, (uint64_t)dictionary->length);

    int64_t first = array->offset + decoder->first;
    if (array->null_count == 0 && decoder->field->index_dtype == DTYPE_INT32) {
        /* The daemon checks their range. */
        decoder->piece.buffers[ARROW_ELEMENTS] = (const int32_t *)array->buffers[1] + first;
        decoder->piece.sizes[ARROW_ELEMENTS] = rows * sizeof(int32_t);
        return true;
    }
    uint32_t *indices = make_buffer(decoder, ARROW_ELEMENTS, rows * sizeof *indices);
    for (int64_t row = 0; row < (int64_t)rows; row++) {
        if (field_has_value(array, first + row))
            indices[row] = (uint32_t)field_index(decoder->field, array, decoder->first + row);
        else
            mark_missing(decoder, (uint64_t)row);
    }
    return true;
}

static void take_piece(struct file_decoder *decoder)
{
    const struct field *field = decoder->field;
    size_t size = dtype_size(field->type.dtype) * MAX(field->type.width, 1);
    uint64_t left = (uint64_t)(decoder->array->length - decoder->first);
    decoder->piece.rows = MIN(left, MIN(ARROW_PIECE_ROWS, PIECE_BYTES / size));
    if (field->type.dtype == DTYPE_TEXT || decoder->is_spelled) {
        if (!take_dictionary(decoder) && !take_words_in_place(decoder))
            take_words(decoder);
    } else if (field->encoding == FIELD_PLAIN && field->layout == LAYOUT_FIXED) {
        take_in_place(decoder);
    } else {
        take_elements(decoder, size);
    }
    decoder->piece.rows_ahead = left - decoder->piece.rows;
}

void decode_part(const struct library_file *file, const struct arrow_request *request)
{
    static struct bytes room[ARROW_BUFFERS];
    struct arrow_choice choices[ARROW_MAX_FIELDS];
    int fields[ARROW_MAX_FIELDS];
    program_receive(choices, request->choices * sizeof *choices);
    for (uint32_t i = 0; i < request->choices; i++)
        fields[i] = (int)choices[i].field;

    struct batches batches;
    batches_open(&batches, file, (int)request->part, fields, request->choices);
    while (batches_next(&batches)) {
        for (uint32_t i = 0; i < request->choices; i++) {
            struct file_decoder decoder = {.field = &batches.fields[i],
                                           .array = batches.batch.children[i],
                                           .is_spelled = choices[i].is_spelled,
                                           .room = room};
            for (; decoder.first < decoder.array->length;
                 decoder.first += (int64_t)decoder.piece.rows) {
                decoder.piece = (struct arrow_piece){.kind = ARROW_PIECE, .choice = i};
                take_piece(&decoder);
                program_send_piece(&decoder.piece);
            }
        }
    }
    batches_close(&batches);
    program_send_piece(&(struct arrow_piece){.kind = ARROW_DONE});
}
