#include "ingest/csv/cell.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define MINUS_SIGN "\xE2\x88\x92"

enum {
    HEX_CODE_DIGITS = 16,
    PLAIN_SIZE = 64,
};

static const char mark_bytes[MARK_COUNT] = {'.', ','};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool take(struct cell *cell, const char *prefix)
{
    size_t length = strlen(prefix);
    if (cell->length < length || memcmp(cell->text, prefix, length) != 0)
        return false;
    cell->text += length;
    cell->length -= length;
    return true;
}

static bool is_word(struct cell cell, const char *word)
{
    return take(&cell, word) && cell.length == 0;
}

struct cell cell_trim(struct cell cell)
{
    while (take(&cell, " "))
        continue;
    while (cell.length > 0 && cell.text[cell.length - 1] == ' ')
        cell.length--;
    return cell;
}

bool cell_is_marker(const struct cell *cell)
{
    static const char *const markers[] = {"NA",   "NaN",  "nan", "NAN", "-nan",
                                          "null", "NULL", "N/A", "n/a", "#N/A"};
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        if (is_word(*cell, markers[i]))
            return true;
    }
    return false;
}

bool cell_is_hex_code(const struct cell *cell)
{
    bool is_hex = cell->length >= HEX_CODE_DIGITS;
    for (size_t i = 0; is_hex && i < cell->length; i++)
        is_hex = isxdigit((unsigned char)cell->text[i]);
    return is_hex;
}

bool cell_has_leading_zero(const struct cell *cell)
{
    size_t sign = cell->text[0] == '-' || cell->text[0] == '+';
    return cell->length > sign + 1 && cell->text[sign] == '0' && is_digit(cell->text[sign + 1]);
}

static size_t take_digits(struct cell *cell, char **out)
{
    size_t count = 0;
    for (; count < cell->length && is_digit(cell->text[count]); count++)
        *(*out)++ = cell->text[count];
    cell->text += count;
    cell->length -= count;
    return count;
}

/* Copies a number's sign and digits without the separators between its groups of three. */
static bool take_groups(struct cell *cell, enum mark mark, char **out, char *separator)
{
    const char *const separators[] = {
        mark == MARK_POINT ? "," : ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
    if (take(cell, "-") || take(cell, MINUS_SIGN))
        *(*out)++ = '-';
    const char *first = cell->text;
    size_t leading = take_digits(cell, out);
    for (size_t i = 0; !*separator && i < COUNT_OF(separators); i++) {
        while (take(cell, separators[i])) {
            *separator = separators[i][0];
            if (leading > 3 || *first == '0' || take_digits(cell, out) != 3)
                return false;
        }
    }
    return leading > 0;
}

/* Spells a number anew in `plain`, as number_scan wants it. */
static bool make_plain(struct cell *cell, enum mark mark, char plain[PLAIN_SIZE], char *separator)
{
    struct cell rest = *cell;
    char *out = plain;
    if (rest.length >= PLAIN_SIZE || !take_groups(&rest, mark, &out, separator))
        return false;
    if (*separator && (memchr(rest.text, 'e', rest.length) || memchr(rest.text, 'E', rest.length)))
        return false; /* 1.234e5 has no thousands */
    out = mempcpy(out, rest.text, rest.length);
    *cell = (struct cell){.text = plain, .length = (size_t)(out - plain)};
    return true;
}

static bool scan_infinity(struct cell cell, double *value)
{
    *value = take(&cell, "-") ? -INFINITY : INFINITY;
    return (cell.length == 3 || cell.length == 8) &&
           strncasecmp(cell.text, "infinity", cell.length) == 0;
}

/* "1," is an item of a list, though "1." is a number. */
static bool has_loose_comma(const struct cell *cell)
{
    return cell->length == 0 || cell->text[0] == ',' || cell->text[cell->length - 1] == ',';
}

bool cell_scan_number(const struct cell *cell, enum mark mark, struct cell_number *scanned)
{
    struct number *number = &scanned->number;
    char point = mark_bytes[mark];
    scanned->separator = '\0';
    scanned->rounded = false;
    if (has_loose_comma(cell))
        return false;
    enum number_status status = number_scan(cell->text, cell->length, point, number);
    if (status == NUMBER_MALFORMED) {
        char buffer[PLAIN_SIZE];
        struct cell plain = *cell;
        number->dtype = DTYPE_FLOAT64;
        if (!make_plain(&plain, mark, buffer, &scanned->separator))
            return scan_infinity(*cell, &number->value.f);
        status = number_scan(plain.text, plain.length, point, number);
    }
    scanned->rounded = status == NUMBER_LONG_INTEGER;
    return status == NUMBER_OK || scanned->rounded;
}

bool cell_is_number(const struct cell *cell)
{
    struct cell_number scanned;
    return cell_scan_number(cell, MARK_POINT, &scanned) ||
           cell_scan_number(cell, MARK_COMMA, &scanned);
}

bool cell_convert(const struct cell *cell, enum mark mark, enum dtype dtype, union scalar *value)
{
    char buffer[PLAIN_SIZE], separator = '\0', point = mark_bytes[mark];
    struct cell plain = *cell;
    if (cell_is_missing(cell)) {
        value->f = NAN;
        return dtype_is_float(dtype);
    }
    if (scan_infinity(*cell, &value->f))
        return dtype_is_float(dtype);
    return !has_loose_comma(cell) &&
           (number_scan_as(cell->text, cell->length, point, dtype, value) ||
            (make_plain(&plain, mark, buffer, &separator) &&
             number_scan_as(plain.text, plain.length, point, dtype, value)));
}
