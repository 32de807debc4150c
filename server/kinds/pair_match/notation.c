#include "kinds/pair_match/notation.h"

#include <ctype.h>
#include <inttypes.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "ABCDEFabcdef"

enum {
    FEW_CODES = 1 << 12 /* are read at submission if in doubt; more fail when they are decoded */
};

const char *const notation_names[] = {"hex", "binary", "decimal", NULL};

static size_t prefix_length(const char *word, size_t length)
{
    return length > 2 && word[0] == '0' && (word[1] | ' ') == 'x' ? 2 : 0;
}

/* After 0x it is a number, as hex() writes one, and may lack its leading zeros. */
static bool read_hex(const char *word, size_t length, size_t digits, uint8_t *bytes)
{
    size_t prefix = prefix_length(word, length);
    if (prefix ? length - prefix > digits : length != digits)
        return false;
    bool is_hex = true;
    for (size_t i = prefix, at = digits + prefix - length; i < length; i++, at++) {
        uint8_t digit = word[i];
        is_hex &= isxdigit(digit) != 0;
        bytes[at / 2] |= ((digit & 15) + (digit >> 6) * 9) << (at % 2 ? 0 : 4);
    }
    return is_hex;
}

static bool read_binary(const char *word, size_t length, size_t bits, uint8_t *bytes)
{
    bool is_binary = length == bits;
    for (size_t at = 0; at < MIN(length, bits); at++) {
        is_binary &= (word[at] | 1) == '1';
        code_set_bit(bytes, at, word[at] & 1);
    }
    return is_binary;
}

static bool read_decimal(const char *word, size_t length, uint64_t *code)
{
    struct number number;
    if (number_scan(word, length, '.', &number) != NUMBER_OK || dtype_is_float(number.dtype))
        return false;
    *code = number.value.u;
    return true;
}

bool notation_read(const struct codes *codes, const char *word, size_t length, uint8_t *bytes)
{
    if (codes->form == FORM_DECIMAL)
        return read_decimal(word, length, (uint64_t *)bytes);
    if (codes->form == FORM_BINARY)
        return length > 0 && read_binary(word, length, codes->bits, bytes);
    return length > 0 && read_hex(word, length, codes->bits / 4, bytes);
}

static const char *find_fault(const struct codes *codes, const char *word, size_t length)
{
    const uint64_t starts[] = {prefix_length(word, length), length};
    struct spelling own = dictionary_spelling(&(struct dictionary){1, starts, word}, NULL, 1);
    uint64_t number;
    if (length == 0)
        return "is blank; mend or remove it";
    if (codes->form == FORM_DECIMAL)
        return "is not a whole number of 64 bits; mend it, or set another notation";
    if (codes->form == FORM_BINARY && (starts[0] || !spelling_has_only(&own, "01")))
        return "has more than 0s and 1s; mend it, or set another notation";
    if (codes->form == FORM_HEX && read_decimal(word, length, &number))
        return "is not hex as long as the other codes; if they are decimal numbers, set "
               "\"notation\":\"decimal\"";
    if (!spelling_has_only(&own, HEX_DIGITS))
        return "has a character that is no hex digit; mend it, or check that this is the column "
               "of codes";
    return "is not as long as the other codes; restore its leading zeros, or write all with 0x";
}

bool notation_refuse(const struct codes *codes, uint64_t row, const char *word, size_t length,
                     struct error *error)
{
    const char *field = codes->input->field;
    const char *more = "";
    if (row == 0 && codes->input->origin == INPUT_STORED)
        more = ". If it is a header, upload the file again with ?header=true";
    else if (codes->input->info.series)
        more = ". If it was appended, the id that the append before it gave is still without it";
    return error_invalid(error, field, "row %" PRIu64 " of %s (counting from 0) %s%s", row, field,
                         find_fault(codes, word, length), more);
}

static uint64_t bits_of(const struct codes *codes, uint64_t length)
{
    if (codes->form == FORM_DECIMAL)
        return 64;
    return codes->form == FORM_BINARY ? length : 4 * (length - (codes->may_widen ? 2 : 0));
}

/* Unless they may be widened, the first row says how wide all are. */
static bool check_rows(struct codes *codes, struct error *error)
{
    const struct column *column = input_inspect(codes->input, error);
    const uint32_t *rows = column ? column_rows(column, 0, codes->count, error) : NULL;
    struct dictionary words;
    if (!rows || !column_dictionary(column, &words, error))
        return error_blame(error, codes->input->field);

    size_t length;
    for (uint64_t row = 0; row < codes->count && codes->may_widen; row++) {
        const char *word = dictionary_word(&words, rows[row], &length);
        codes->bits = MAX(codes->bits, 4 * (length - prefix_length(word, length)));
    }
    for (uint64_t row = 0; row < codes->count; row++) {
        const char *word = dictionary_word(&words, rows[row], &length);
        uint64_t code[MATCH_MAX_BITS / 64] = {0};
        if (row == 0 && !codes->may_widen)
            codes->bits = bits_of(codes, length);
        if (codes->bits > MATCH_MAX_BITS)
            return true; /* which is refused for its width */
        if (!notation_read(codes, word, length, (uint8_t *)code))
            return notation_refuse(codes, row, word, length, error);
    }
    return true;
}

bool notation_plan(struct codes *codes, struct error *error)
{
    const struct spelling *spelling = &codes->input->info.spelling;
    const char *digits = codes->form == FORM_HEX ? HEX_DIGITS : "01";
    codes->may_widen = codes->form == FORM_HEX && spelling->longest > 2 &&
                       !spelling_has_only(spelling, digits) &&
                       spelling_has_only(spelling, HEX_DIGITS "Xx");
    codes->bits = bits_of(codes, spelling->longest);

    bool is_decimal = codes->form == FORM_DECIMAL;
    bool is_even = spelling->shortest == spelling->longest && spelling_has_only(spelling, digits);
    if (spelling->shortest > 0 && is_even && !is_decimal)
        return true;
    bool is_likely = spelling->shortest > 0 &&
                     (is_decimal ? spelling_has_only(spelling, DIGITS "+-") : codes->may_widen);
    bool is_at_hand = input_is_at_hand(codes->input) || column_is_open(&codes->input->column);
    if (is_likely && (codes->count > FEW_CODES || !is_at_hand))
        return true;
    return check_rows(codes, error);
}
