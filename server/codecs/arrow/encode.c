/*
 * The daemon's pieces as an ArrowArrayStream. The writer is done with each batch before it asks for
 * the next, so one set of arrays serves throughout, and releasing them frees nothing.
 */
#include "codecs/arrow/encode.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct encoded_column {
    struct arrow_field field;
    char format[TIME_ZONE_SIZE + 8];
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[3];
    struct bytes received, validity, converted;
};

struct encoder {
    size_t count;
    struct encoded_column *columns;
    struct ArrowSchema **schemas;
    struct ArrowArray **arrays;
    const void *no_validity;
};

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static void spell_format(struct encoded_column *column)
{
    static const char *const formats[DTYPE_COUNT] = {
        [DTYPE_INT8] = "c",    [DTYPE_INT16] = "s",   [DTYPE_INT32] = "i",  [DTYPE_INT64] = "l",
        [DTYPE_UINT8] = "C",   [DTYPE_UINT16] = "S",  [DTYPE_UINT32] = "I", [DTYPE_UINT64] = "L",
        [DTYPE_FLOAT32] = "f", [DTYPE_FLOAT64] = "g", [DTYPE_TEXT] = "u",   [DTYPE_BOOL] = "b",
        [DTYPE_DATE] = "tdD",
    };
    const struct column_info *type = &column->field.type;
    if (type->width > 0)
        snprintf(column->format, sizeof column->format, "w:%zu",
                 type->width * dtype_size(type->dtype));
    else if (type->dtype == DTYPE_TIMESTAMP)
        snprintf(column->format, sizeof column->format, "ts%c:%s", "smun"[type->time_digits / 3],
                 type -> time_zone);
    else
        snprintf(column->format, sizeof column->format, "%s", formats[type->dtype]);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    struct encoder *encoder = stream->private_data;
    for (size_t i = 0; i < encoder->count; i++) {
        struct encoded_column *column = &encoder->columns[i];
        spell_format(column);
        column->schema = (struct ArrowSchema){.format = column->format,
                                              .name = column->field.name,
                                              .flags = ARROW_FLAG_NULLABLE,
                                              .release = release_schema};
        encoder->schemas[i] = &column->schema;
    }
    *schema = (struct ArrowSchema){.format = "+s",
                                   .n_children = (int64_t)encoder->count,
                                   .children = encoder->schemas,
                                   .release = release_schema};
    return 0;
}

static uint8_t *clear_bits(struct bytes *room, uint64_t rows)
{
    size_t size = divide_up(rows, 64) * sizeof(uint64_t);
    return memset(program_resize(room, size), 0, size);
}

static bool is_present(const struct column_info *type, const struct arrow_piece *piece, size_t row)
{
    if (piece->sizes[ARROW_PRESENT] > 0)
        return ((const uint8_t *)piece->buffers[ARROW_PRESENT])[row];
    if (dtype_is_float(type->dtype) && type->width == 0)
        return !isnan(dtype_load(type->dtype, piece->buffers[ARROW_ELEMENTS], row).f);
    return true;
}

static void make_validity(struct encoded_column *column, const struct arrow_piece *piece)
{
    const struct column_info *type = &column->field.type;
    column->buffers[0] = NULL;
    if (piece->sizes[ARROW_PRESENT] == 0 && !dtype_is_float(type->dtype))
        return;
    uint8_t *bits = clear_bits(&column->validity, piece->rows);
    for (size_t row = 0; row < piece->rows; row++) {
        bool present = is_present(type, piece, row);
        bits[row / 8] |= present << row % 8;
        column->array.null_count += !present;
    }
    column->buffers[0] = bits;
}

static void make_array(struct encoded_column *column, const struct arrow_piece *piece)
{
    const struct column_info *type = &column->field.type;
    column->array = (struct ArrowArray){.length = (int64_t)piece->rows,
                                        .n_buffers = type->dtype == DTYPE_TEXT ? 3 : 2,
                                        .buffers = column->buffers,
                                        .release = release_array};
    make_validity(column, piece);
    column->buffers[1] = piece->buffers[ARROW_ELEMENTS];
    if (type->dtype == DTYPE_TEXT) {
        const uint64_t *starts = piece->buffers[ARROW_STARTS];
        int32_t *offsets = program_resize(&column->converted, (piece->rows + 1) * sizeof *offsets);
        for (size_t row = 0; row <= piece->rows; row++)
            offsets[row] = (int32_t)starts[row];
        column->buffers[1] = offsets;
        column->buffers[2] = piece->buffers[ARROW_WORDS];
    } else if (type->dtype == DTYPE_BOOL && type->width == 0) {
        const uint8_t *truths = piece->buffers[ARROW_ELEMENTS];
        uint8_t *bits = clear_bits(&column->converted, piece->rows);
        for (size_t row = 0; row < piece->rows; row++)
            bits[row / 8] |= truths[row] << row % 8;
        column->buffers[1] = bits;
    }
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    struct encoder *encoder = stream->private_data;
    struct arrow_piece piece = {0};
    *batch = (struct ArrowArray){0};
    for (size_t i = 0; i < encoder->count; i++) {
        struct encoded_column *column = &encoder->columns[i];
        if (!arrow_receive_piece(ARROW_SOCKET_FD, NULL, &piece, &column->received))
            _exit(1); /* without the end mark or footer that would make it look whole */
        if (piece.kind == ARROW_DONE)
            return 0;
        make_array(column, &piece);
        encoder->arrays[i] = &column->array;
    }
    *batch = (struct ArrowArray){.length = (int64_t)piece.rows,
                                 .n_buffers = 1,
                                 .buffers = &encoder->no_validity,
                                 .n_children = (int64_t)encoder->count,
                                 .children = encoder->arrays,
                                 .release = release_array};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

void encode_table(bool is_parquet)
{
    static struct encoder encoder;
    struct arrow_table table;
    program_receive(&table, sizeof table);
    encoder = (struct encoder){
        .count = table.fields,
        .columns = program_allocate(table.fields, sizeof *encoder.columns),
        .schemas = program_allocate(table.fields, sizeof(struct ArrowSchema *)),
        .arrays = program_allocate(table.fields, sizeof(struct ArrowArray *)),
    };
    for (size_t i = 0; i < encoder.count; i++)
        program_receive(&encoder.columns[i].field, sizeof(struct arrow_field));
    struct ArrowArrayStream stream = {.get_schema = get_schema,
                                      .get_next = get_next,
                                      .get_last_error = get_last_error,
                                      .release = release_stream,
                                      .private_data = &encoder};
    library_write(&stream, is_parquet);
}
