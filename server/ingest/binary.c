/*
 * .npy and raw uploads. They stream through one buffer into the column, and are changed on the way
 * only if they must be. A Fortran-ordered matrix is spooled first, and then read across.
 */
#include "ingest/binary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "base/utf8.h"
#include "codecs/npy.h"
#include "codecs/number.h"
#include "column/column_writer.h"
#include "ingest/lookalike.h"

#define PIECE_BYTES MIB
#define FEWEST_BITS 32 /* in a row of other numbers; a narrower matrix is likelier a table */

struct binary {
    struct import *import;
    struct import_source *source;
    struct npy_header header;
    enum dtype found, wanted;
    uint32_t width;
    bool is_bits;      /* a matrix of a type that is codes only if it holds 0s and 1s */
    uint64_t elements; /* appended so far */
    struct column_writer *writer;
    char *piece;
    size_t piece_items;
};

static enum dtype dtype_of(const struct npy_header *header)
{
    unsigned size_rank = bit_length(header->item_size) - 1;
    switch (header->kind) {
    case 'i':
        return DTYPE_INT8 + size_rank;
    case 'u':
    case 'b':
        return DTYPE_UINT8 + size_rank;
    case 'f':
        return header->item_size == 8 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    case 'M':
        return header->time_unit->dtype;
    default:
        return DTYPE_TEXT;
    }
}

static struct column_info type_of(const struct binary *binary)
{
    const struct npy_time_unit *unit = binary->header.time_unit;
    return (struct column_info){
        .dtype = binary->wanted,
        .width = binary->width,
        .time_digits = unit && binary->wanted == DTYPE_TIMESTAMP ? unit->digits : 0,
    };
}

static void swap_bytes(char *data, size_t length, size_t unit)
{
    for (char *at = data; unit > 1 && at < data + length; at += unit) {
        for (size_t low = 0, high = unit - 1; low < high; low++, high--) {
            char byte = at[low];
            at[low] = at[high];
            at[high] = byte;
        }
    }
}

static bool refuse_matrix(const struct binary *binary)
{
    const uint64_t *shape = binary->header.shape;
    return error_set(binary->import->error, ERROR_UNSUPPORTED_FORMAT,
                     "the .npy file holds a 2-D array of %s, %" PRIu64 " by %" PRIu64
                     "; only bit codes may be 2-D, as rows of 1 to %d unsigned integers, signed "
                     "bytes or bits. Save each column apart, or make codes, as array > 0 does",
                     dtype_name(binary->is_bits ? binary->found : binary->wanted), shape[0],
                     shape[1], IMPORT_MAX_WIDTH);
}

static bool append_converted(struct binary *binary, size_t index)
{
    struct error *error = binary->import->error;
    struct number number = {.dtype = dtype_widened(binary->found)};
    union scalar value;
    if (binary->header.kind == 'f' && binary->header.item_size == 2)
        number.value.f = number_widen_half(((const uint16_t *)binary->piece)[index]);
    else
        number.value = dtype_load(binary->found, binary->piece, index);
    if (binary->is_bits && (!number_convert(number, DTYPE_UINT8, &value) || value.u > 1))
        return refuse_matrix(binary);
    if (number_convert(number, binary->wanted, &value))
        return column_writer_append_number(binary->writer, value, error);
    char text[NUMBER_TEXT_SIZE];
    number_format(number.dtype, number.value, text);
    return error_at(error, ERROR_BAD_FILE, "dtype",
                    "element %" PRIu64 " is %s, which %s cannot hold; name another dtype, or none",
                    binary->elements + index, text, dtype_name(binary->wanted));
}

static bool append_time(struct binary *binary, const struct column_info *type, size_t index)
{
    struct error *error = binary->import->error;
    int64_t element = ((const int64_t *)binary->piece)[index];
    struct moment moment;
    union scalar value;
    if (element == NPY_NOT_A_TIME)
        return column_writer_append_missing(binary->writer, 1, error);
    if (npy_moment(&binary->header, element, &moment) && moment_convert(moment, type, &value))
        return column_writer_append_number(binary->writer, value, error);
    return error_at(error, ERROR_BAD_FILE, "dtype",
                    "element %" PRIu64 " is a datetime64 that %s cannot hold exactly; name another "
                    "dtype, or none",
                    binary->elements + index, dtype_name(binary->wanted));
}

/* Turns UTF-32 into UTF-8 where it lies, which never makes it longer. */
static bool narrow_string(char *item, size_t *length)
{
    char *out = item;
    for (size_t at = 0; at < *length; at += sizeof(uint32_t)) {
        uint32_t point;
        memcpy(&point, item + at, sizeof point);
        int size = u8_uctomb((uint8_t *)out, point, sizeof point);
        if (size < 0)
            return false;
        out += size;
    }
    *length = (size_t)(out - item);
    return true;
}

static bool append_string(struct binary *binary, size_t index)
{
    size_t length = binary->header.item_size;
    char *item = binary->piece + index * length;
    bool ok = binary->header.kind == 'S' || narrow_string(item, &length);
    while (length > 0 && item[length - 1] == '\0')
        length--;
    if (ok && utf8_valid(item, length))
        return column_writer_append_word(binary->writer, item, length, binary->import->error);
    return error_set(binary->import->error, ERROR_BAD_FILE,
                     "string %" PRIu64 " of the .npy file is not text; decode the strings first, "
                     "or view binary codes as rows of uint8",
                     binary->elements + index);
}

static bool append_piece(struct binary *binary, size_t count)
{
    const struct npy_header *header = &binary->header;
    size_t unit = header->kind == 'U' ? 4 : header->kind == 'S' ? 1 : header->item_size;
    if (header->big_endian)
        swap_bytes(binary->piece, count * header->item_size, unit);
    for (size_t i = 0; header->kind == 'b' && i < count; i++)
        binary->piece[i] = (char)(binary->piece[i] != 0);
    bool ok = true;
    if (binary->found == DTYPE_TEXT) {
        for (size_t i = 0; ok && i < count; i++)
            ok = append_string(binary, i);
    } else if (header->kind == 'M') {
        struct column_info type = type_of(binary);
        for (size_t i = 0; ok && i < count; i++)
            ok = append_time(binary, &type, i);
    } else if (binary->found != binary->wanted || dtype_size(binary->found) != unit) {
        for (size_t i = 0; ok && i < count; i++)
            ok = append_converted(binary, i);
    } else {
        ok = column_writer_append(binary->writer, binary->piece, count, binary->import->error);
    }
    binary->elements += count;
    return ok;
}

/* Stops early once more than `most` bytes have come. */
static bool append_stream(struct binary *binary, uint64_t most, uint64_t *bytes)
{
    struct import *import = binary->import;
    size_t size = binary->header.item_size, capacity = binary->piece_items * size;
    for (size_t got = capacity; got == capacity && *bytes <= most; *bytes += got) {
        if (!source_read(binary->source, binary->piece, capacity, &got, import->error) ||
            !append_piece(binary, got / size))
            return false;
    }
    return true;
}

static bool append_transposed(struct binary *binary, const struct spool *columns)
{
    struct error *error = binary->import->error;
    size_t size = binary->header.item_size, width = binary->width;
    uint64_t rows = binary->header.shape[0], tile = binary->piece_items / width;
    char *stretch = malloc(tile * size);
    bool ok = stretch || error_memory(error);
    for (uint64_t first = 0; ok && first < rows; first += tile) {
        size_t count = MIN(tile, rows - first);
        for (size_t column = 0; ok && column < width; column++) {
            ok = spool_read(columns, (column * rows + first) * size, count * size, stretch, error);
            for (size_t row = 0; ok && row < count; row++)
                memcpy(binary->piece + (row * width + column) * size, stretch + row * size, size);
        }
        ok = ok && append_piece(binary, count * width);
    }
    free(stretch);
    return ok;
}

static uint64_t promised_bytes(const struct npy_header *header)
{
    uint64_t bytes;
    if (__builtin_mul_overflow(header->shape[0], header->shape[1], &bytes) ||
        __builtin_mul_overflow(bytes, header->item_size, &bytes))
        return UINT64_MAX;
    return bytes;
}

static bool check_npy_length(const struct binary *binary, uint64_t bytes)
{
    uint64_t expected = promised_bytes(&binary->header);
    if (bytes == expected)
        return true;
    if (bytes > expected)
        return error_set(binary->import->error, ERROR_BAD_FILE,
                         "the .npy file is too long: its header promises %" PRIu64
                         " bytes of data, and it has more; save one array to a file",
                         expected);
    return error_set(binary->import->error, ERROR_BAD_FILE,
                     "the .npy file is too short: its header promises %" PRIu64
                     " bytes of data, and it has %" PRIu64
                     "; it is truncated, so send all of it, with curl -T",
                     expected, bytes);
}

static bool append_fortran_order(struct binary *binary, struct spool *columns)
{
    struct import *import = binary->import;
    if (!source_spool(binary->source, columns, import->error))
        return false;
    if (!check_npy_length(binary, spool_size(columns)))
        return false;
    return append_transposed(binary, columns);
}

static bool append_npy(struct binary *binary)
{
    if (binary->header.fortran_order && binary->width > 0) {
        struct spool columns = {.folder = binary->import->request->folder};
        bool ok = append_fortran_order(binary, &columns);
        spool_clear(&columns);
        return ok;
    }
    uint64_t bytes = 0;
    if (!append_stream(binary, promised_bytes(&binary->header), &bytes))
        return false;
    return check_npy_length(binary, bytes);
}

static bool append_raw(struct binary *binary)
{
    uint64_t bytes = 0, row_bytes = (uint64_t)MAX(binary->width, 1) * binary->header.item_size;
    if (!append_stream(binary, UINT64_MAX, &bytes))
        return false;
    if (bytes % row_bytes == 0)
        return true;
    return error_at(binary->import->error, ERROR_BAD_FILE, "dtype",
                    "%" PRIu64 " bytes are not a whole number of %s %s of %" PRIu64
                    " bytes; check the type, and send the file with curl -T",
                    bytes, dtype_name(binary->found), binary->width ? "rows" : "elements",
                    row_bytes);
}

static bool write_column(struct binary *binary, bool (*append)(struct binary *),
                         struct column *column)
{
    struct import *import = binary->import;
    struct column_info type = type_of(binary);
    binary->writer = column_writer_open_as(import->request->folder, &type, import->error);
    if (!binary->writer)
        return false;
    binary->piece_items = divide_up(PIECE_BYTES, binary->header.item_size);
    size_t piece_bytes = binary->piece_items * binary->header.item_size;
    binary->piece = aligned_alloc(COPY_ALIGNMENT, round_up(piece_bytes, COPY_ALIGNMENT));
    bool ok = binary->piece ? append(binary) : error_memory(import->error);
    free(binary->piece);
    if (ok)
        return column_writer_finish(binary->writer, column, import->error);
    column_writer_abort(binary->writer);
    return false;
}

static bool read_header_text(struct binary *binary, char *text, size_t length)
{
    struct import *import = binary->import;
    size_t got;
    if (!source_read(binary->source, text, length, &got, import->error))
        return false;
    if (got < length)
        return error_set(import->error, ERROR_BAD_FILE,
                         "the .npy file is too short: it is truncated within its header; send all "
                         "of it, with curl -T");
    return npy_parse_header(text, length, &binary->header, import->error);
}

static bool read_npy_header(struct binary *binary)
{
    struct import *import = binary->import;
    struct import_source *source = binary->source;
    size_t length = NPY_PREFIX_BYTES;
    if (!source_starts_with(source, NPY_MAGIC))
        return error_at(import->error, ERROR_BAD_FILE, "format",
                        "the upload is not a .npy file; leave ?format= out to have it recognised");
    if (source->head_length >= length && !npy_header_length(source->head, &length, import->error))
        return false;
    char *text = malloc(length);
    if (!text)
        return error_memory(import->error);
    bool ok = read_header_text(binary, text, length);
    free(text);
    return ok;
}

/* Only bit codes are 2-D. Any other matrix must be a single row or column. */
static bool choose_width(struct binary *binary)
{
    struct import *import = binary->import;
    const uint64_t *shape = binary->header.shape;
    if (binary->header.dimensions < 2)
        return true;
    bool is_new_code =
        import->request->is_append && (binary->wanted == DTYPE_INT8 || shape[1] >= FEWEST_BITS);
    bool is_flat = (shape[0] == 1 && !is_new_code) || shape[1] == 1;
    bool fits = shape[1] >= 1 && shape[1] <= IMPORT_MAX_WIDTH;
    if (!is_flat && fits && shape[1] >= FEWEST_BITS && dtype_is_number(binary->wanted) &&
        !dtype_makes_codes(binary->wanted) && !import->options.has_dtype) {
        binary->wanted = DTYPE_UINT8;
        binary->is_bits = true;
    }
    if (fits && (is_flat ? dtype_is_unsigned(binary->wanted) : dtype_makes_codes(binary->wanted))) {
        binary->width = (uint32_t)shape[1];
        return true;
    }
    if (!is_flat)
        return refuse_matrix(binary);
    import_warn(import, "the 2-D array, %" PRIu64 " by %" PRIu64 ", was read as 1-D", shape[0],
                shape[1]);
    return true;
}

bool binary_is_npy(const char *head, size_t length)
{
    return length >= strlen(NPY_MAGIC) && memcmp(head, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
}

bool binary_read_column(struct import *import, struct import_source *source,
                        const enum dtype *dtype, struct column *column)
{
    struct binary binary = {.import = import, .source = source};
    if (!read_npy_header(&binary))
        return false;
    binary.found = dtype_of(&binary.header);
    binary.wanted = dtype ? *dtype : binary.found;
    if ((binary.found == DTYPE_TEXT) != (binary.wanted == DTYPE_TEXT) ||
        dtype_is_time(binary.found) != dtype_is_time(binary.wanted))
        return error_invalid(import->error, "dtype",
                             "the .npy file holds %s, which does not become %s; leave dtype out",
                             dtype_name(binary.found), dtype_name(binary.wanted));
    if (!choose_width(&binary))
        return false;
    return write_column(&binary, append_npy, column);
}

bool binary_read_npy(struct import *import)
{
    const struct import_options *options = &import->options;
    if (!import_make_columns(import, 1))
        return false;
    if (!binary_read_column(import, &import->source, options->has_dtype ? &options->dtype : NULL,
                            import->ingested->columns))
        return false;
    return lookalike_check(import, NULL, NULL);
}

bool binary_read_raw(struct import *import)
{
    const struct import_options *options = &import->options;
    struct binary binary = {.import = import,
                            .source = &import->source,
                            .header.item_size = (uint32_t)dtype_size(options->dtype),
                            .found = options->dtype == DTYPE_BOOL ? DTYPE_UINT8 : options->dtype,
                            .wanted = options->dtype,
                            .width = options->width};
    const struct compression *like =
        compression_recognise(import->source.head, import->source.head_length);
    if (like && options->gzip == CHOICE_OPEN)
        import_warn(import, "the bytes start as a %s file does; if they are one, add %s",
                    like->name,
                    strcmp(like->name, "gzip") == 0 ? "gzip=true" : "a Content-Encoding");
    if (source_starts_with(&import->source, NPY_MAGIC))
        import_warn(import, "the bytes start as a .npy file does; if they are one, leave format "
                            "and dtype out");
    if (!import_make_columns(import, 1))
        return false;
    return write_column(&binary, append_raw, import->ingested->columns);
}
