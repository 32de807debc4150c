#include "kinds/pair_match/codes.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "column/series.h"
#include "kinds/pair_match/notation.h"

enum {
    STRETCH_ROWS = 1 << 12
};

/* Codes that lie together in their input. */
struct code_writing {
    const struct codes *codes;
    uint32_t first, count;
    const char *rows;
    const struct dictionary *words; /* for text */
    uint8_t *out;
    size_t code_bytes;
};

static bool pack_bits(const struct codes *codes, const char *row, uint8_t *out)
{
    enum dtype dtype = codes->input->info.dtype;
    bool are_bits = true;
    if (dtype_size(dtype) == 1) {
        for (size_t at = 0; at < codes->elements; at++)
            code_set_bit(out, at, row[at]);
        return true;
    }
    for (size_t at = 0; at < codes->elements; at++) {
        union scalar value = dtype_load(dtype, row, at);
        bool is_set = dtype_is_float(dtype) ? value.f != 0 : value.u;
        are_bits &= !dtype_is_float(dtype) || value.f == is_set;
        code_set_bit(out, at, is_set);
    }
    return are_bits;
}

static bool write_code(const struct code_writing *writing, size_t index, struct error *error)
{
    const struct codes *codes = writing->codes;
    const struct input *input = codes->input;
    size_t size = dtype_size(input->info.dtype), length;
    const char *row = writing->rows + index * codes->elements * size;
    uint8_t *out = writing->out + index * writing->code_bytes;
    switch (codes->form) {
    case FORM_BYTES:
        memcpy(out, row, codes->elements * size);
        return true;
    case FORM_NARROWED:
        for (size_t at = 0; at < codes->elements; at++)
            out[at] = (uint8_t)row[at * size];
        return true;
    case FORM_BITS:
        return pack_bits(codes, row, out) ||
               error_invalid(error, input->field, "%s has fractions; a row of bits has 0s and 1s",
                             input->field);
    default:
        row = dictionary_word(writing->words, *(const uint32_t *)row, &length);
        return notation_read(codes, row, length, out) ||
               notation_refuse(codes, writing->first + index, row, length, error);
    }
}

static bool write_stretch(void *context, size_t stretch, unsigned thread, struct error *error)
{
    (void)thread;
    const struct code_writing *writing = context;
    size_t end = MIN((stretch + 1) * STRETCH_ROWS, writing->count);
    for (size_t index = stretch * STRETCH_ROWS; index < end; index++) {
        if (!write_code(writing, index, error))
            return false;
    }
    return true;
}

/* Appended text is read a segment at a time, so that a new row costs nothing for the old ones. */
static bool find_rows(struct run *run, struct code_writing *writing)
{
    struct input *input = writing->codes->input;
    const struct column *whole = input_host_column(input);
    bool is_text = input->info.dtype == DTYPE_TEXT;
    if (!is_text || !whole->series) {
        uint64_t code_rows = input->info.rows / writing->codes->count;
        writing->rows = input_rows(run, input, writing->first, writing->count * code_rows);
        writing->words = is_text ? input_dictionary(run, input) : NULL;
        return run_ok(run);
    }
    uint64_t start;
    const struct column *segment = series_segment_at(whole, writing->first, &start);
    writing->count = MIN(writing->count, start + segment->info.rows - writing->first);
    writing->rows = column_rows(segment, writing->first - start, writing->count, &run->error);
    writing->words = writing->rows ? series_segment_words(whole, start, &run->error) : NULL;
    return run_ok(run);
}

bool codes_write(struct run *run, const struct match *match, const struct codes *codes,
                 uint32_t first, uint32_t count, void *words)
{
    double started = clock_ms();
    for (uint32_t done = 0; done < count && run_ok(run);) {
        struct code_writing writing = {.codes = codes,
                                       .first = first + done,
                                       .count = count - done,
                                       .out = (uint8_t *)words + done * code_bytes(match),
                                       .code_bytes = code_bytes(match)};
        if (find_rows(run, &writing))
            parallel_for(divide_up(writing.count, STRETCH_ROWS), write_stretch, &writing,
                         &run->error);
        done += writing.count;
    }
    run->timings.upload += clock_ms() - started;
    return run_ok(run);
}
