#include "kinds/pair_match/codes.h"

#include <inttypes.h>
#include <string.h>

#include "base/parallel.h"

enum {
    STRETCH_ROWS = 1 << 14
};

static uint64_t code_bits(const struct column_info *info)
{
    return info->dtype == DTYPE_TEXT ? info->spelling.longest * 4 : column_row_bytes(info) * 8;
}

static bool is_hex(struct spelling spelling)
{
    return spelling.shortest > 0 && spelling.shortest == spelling.longest &&
           spelling_has_only(&spelling, "0123456789ABCDEFabcdef");
}

/* Names the first row that is not a code like those before it. */
static bool refuse_text(struct input *input, struct error *error)
{
    const char *field = input->field;
    const struct column *column = input_inspect(input, error);
    const uint32_t *words = column ? column_rows(column, 0, input->info.rows, error) : NULL;
    struct dictionary dictionary;
    if (!words || !column_dictionary(column, &dictionary, error))
        return error_blame(error, field);

    uint64_t row = 0, digits = dictionary_spelling(&dictionary, words, 1).longest;
    for (; row < input->info.rows; row++) {
        struct spelling spelling = dictionary_spelling(&dictionary, &words[row], 1);
        if (!is_hex(spelling) || spelling.longest != digits)
            break;
    }
    if (row == 0)
        return error_invalid(
            error, field,
            "row 0 of %s is blank or not hex digits; check that this is the column of codes, or, "
            "if that row is a header, upload the file again with ?header=true",
            field);
    return error_invalid(error, field,
                         "row %" PRIu64 " of %s (counting from 0) is blank, or is not %" PRIu64
                         " hex "
                         "digits as the first row is; mend or remove it",
                         row, field, digits);
}

static bool check_codes(struct input *input, struct error *error)
{
    const struct column_info *info = &input->info;
    const char *field = input->field;
    if (!dtype_is_integer(info->dtype) && info->dtype != DTYPE_TEXT)
        return error_invalid(error, field,
                             "%s is %s, and codes are integers, rows of a 2-D unsigned array, or "
                             "hex text; look for blank cells, or upload it again with ?dtype=",
                             field, dtype_name(info->dtype));
    if (info->dtype == DTYPE_TEXT && !is_hex(info->spelling))
        return refuse_text(input, error);
    if (code_bits(info) > MATCH_MAX_BITS)
        return error_invalid(error, field, "%s has codes of %" PRIu64 " bits; use %d at most",
                             field, code_bits(info), MATCH_MAX_BITS);
    return info->rows <= MATCH_MAX_ROWS ||
           error_at(error, ERROR_TOO_LARGE, field, "%s has over %d codes; split it", field,
                    MATCH_MAX_ROWS);
}

static bool check_alike(const struct column_info *values, const struct column_info *other,
                        struct error *error)
{
    if ((values->dtype == DTYPE_TEXT) != (other->dtype == DTYPE_TEXT))
        return error_invalid(error, "other",
                             "values is %s and other is %s; give both as hex text (?dtype=text) or "
                             "both as numbers",
                             dtype_name(values->dtype), dtype_name(other->dtype));
    return code_bits(values) == code_bits(other) ||
           error_invalid(error, "other",
                         "row 0 of other has %" PRIu64 " bits (%s) and values has %" PRIu64
                         " (%s); give both the same width",
                         code_bits(other), dtype_name(other->dtype), code_bits(values),
                         dtype_name(values->dtype));
}

bool codes_plan(struct match *match, struct error *error)
{
    /* An empty input has no codes to be wrong. */
    const struct column_info *rows = &match->rows->info, *columns = &match->columns->info;
    if ((rows->rows && !check_codes(match->rows, error)) ||
        (columns->rows && !check_codes(match->columns, error)) ||
        (rows->rows && columns->rows && !check_alike(rows, columns, error)))
        return false;
    match->bits = MIN(code_bits(rows->rows || !columns->rows ? rows : columns), MATCH_MAX_BITS);
    uint32_t words = MAX(divide_up(match->bits, 32), 1);
    match->words = words <= 2 ? words : round_up(words, words <= 4 ? 4 : 8);
    return true;
}

uint32_t codes_bounded_bits(const struct match *match)
{
    const struct column_info *a = &match->rows->info, *b = &match->columns->info;
    if (!dtype_is_integer(a->dtype) || a->width || b->width)
        return match->bits;
    uint64_t differing = (a->min.u ^ a->max.u) | (b->min.u ^ b->max.u) | (a->min.u ^ b->min.u);
    return MIN(bit_length(differing), match->bits);
}

struct code_writing {
    const struct match *match;
    struct host_codes codes;
    uint32_t first, count;
    uint32_t *words;
};

static void decode_hex(const char *digits, size_t length, uint32_t *words)
{
    for (size_t first = 0; first < length; first += 8) {
        uint32_t word = 0;
        for (size_t i = first; i < MIN(first + 8, length); i++)
            word = word << 4 | (uint32_t)((digits[i] & 15) + (digits[i] >> 6) * 9);
        *words++ = word;
    }
}

static bool write_stretch(void *context, size_t stretch, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    const struct code_writing *writing = context;
    size_t bytes = writing->match->bits / 8,
           end = MIN((stretch + 1) * STRETCH_ROWS, writing->count);
    for (size_t row = stretch * STRETCH_ROWS; row < end; row++) {
        uint32_t *words = writing->words + row * writing->match->words;
        if (!writing->codes.dictionary) {
            memcpy(words, writing->codes.rows + (writing->first + row) * bytes, bytes);
            continue;
        }
        size_t length;
        uint32_t code = ((const uint32_t *)writing->codes.rows)[writing->first + row];
        const char *digits = dictionary_word(writing->codes.dictionary, code, &length);
        decode_hex(digits, length, words);
    }
    return true;
}

struct host_codes codes_read(struct run *run, struct input *input)
{
    struct host_codes codes = {0};
    if (input->info.rows == 0)
        return codes;
    codes.rows = input_rows(run, input, 0, input->info.rows);
    if (input->info.dtype == DTYPE_TEXT)
        codes.dictionary = input_dictionary(run, input);
    return codes;
}

bool codes_write(struct run *run, const struct match *match, struct host_codes codes,
                 uint32_t first, uint32_t count, uint32_t *words)
{
    struct code_writing writing = {
        .match = match, .codes = codes, .first = first, .count = count, .words = words};
    if (run_ok(run))
        parallel_for(divide_up(count, STRETCH_ROWS), write_stretch, &writing, &run->error);
    return run_ok(run);
}
