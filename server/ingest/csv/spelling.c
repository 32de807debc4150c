#include "ingest/csv/spelling.h"

#include <ctype.h>
#include <string.h>

#define KEEP_AS_TEXT "add dtype.%.100s=text"

enum {
    PHONE_DIGITS = 7,
    HEX_DIGITS = 16, /* a longer code fits no integer type, and is text already */
    BITS = 8,
    NAMED_BITS = 4,
    FEW_CODES = 16, /* more than this, and real hex would show a letter somewhere */
};

static bool is_made_of(const struct cell *cell, size_t from, char lowest, char highest)
{
    for (size_t i = from; i < cell->length; i++) {
        if (cell->text[i] < lowest || cell->text[i] > highest)
            return false;
    }
    return true;
}

static size_t count_digit(const struct cell *cell, char digit)
{
    size_t count = 0;
    for (size_t i = 0; i < cell->length; i++)
        count += cell->text[i] == digit;
    return count;
}

static void add_plus(struct column_spelling *spelling, const struct cell *cell, uint64_t line)
{
    if (cell->text[0] != '+')
        return;
    example_note(&spelling->plus, cell, line);
    if (cell->length > PHONE_DIGITS)
        example_note(&spelling->long_plus, cell, line);
}

static void add_hex(struct column_spelling *spelling, const struct cell *cell, uint64_t line)
{
    spelling->not_hex = cell->length != HEX_DIGITS || !is_made_of(cell, 0, '0', '9');
    if (spelling->not_hex)
        return;
    example_note(&spelling->first_hex, cell, line);
    spelling->counts.hex_codes++;
    spelling->not_times |= cell->text[0] != '1' || cell->text[1] < '2'; /* 2008 to 2033 */
    spelling->counts.zeros += count_digit(cell, '0');
}

static void add_bits(struct column_spelling *spelling, const struct cell *cell, uint64_t line)
{
    spelling->not_bits = !is_made_of(cell, 0, '0', '1');
    if (spelling->not_bits || cell->length < NAMED_BITS)
        return;
    spelling->has_two_ones |= count_digit(cell, '1') >= 2;
    if (cell->length > strlen(spelling->longest_bits.text)) {
        spelling->longest_bits.line = 0;
        example_note(&spelling->longest_bits, cell, line);
    }
}

/* A program writes 1.1 or 1.10 throughout. Both in one column are likelier to be two versions. */
static void add_version(struct column_spelling *spelling, const struct cell *cell, uint64_t line)
{
    const char *end = cell->text + cell->length;
    bool padded = end[-1] == '0' && end[-3] == '.';
    const char *point = padded ? end - 3 : end - 2;
    if (*point != '.' || point[1] == '0')
        return;
    size_t tenths = 0;
    for (const char *at = cell->text; at <= point + 1; at++) {
        if (isdigit((unsigned char)*at))
            tenths = 10 * tenths + (size_t)(*at - '0');
        else if (at != point)
            return;
    }
    if (tenths >= SPELLING_TENTHS)
        return;
    spelling->counts.tenths[tenths] |= 1 << padded;
    if (spelling->counts.tenths[tenths] == 3)
        example_note(&spelling->respelled, cell, line);
}

void spelling_add_odd(struct column_spelling *spelling, const struct cell *cell, uint64_t line)
{
    add_plus(spelling, cell, line);
    if (!spelling->not_hex)
        add_hex(spelling, cell, line);
    if (!spelling->not_bits)
        add_bits(spelling, cell, line);
    if (cell->length >= strlen("1.1") && cell->length <= SPELLING_VERSION_BYTES)
        add_version(spelling, cell, line);
}

bool spelling_may_absorb(const struct column_spelling *spelling, const struct column_spelling *next)
{
    uint8_t respelled = 0;
    for (size_t i = 0; i < SPELLING_TENTHS; i++)
        respelled |= (spelling->counts.tenths[i] | next->counts.tenths[i]) == 3;
    return spelling->respelled.line || !respelled;
}

void spelling_absorb(struct column_spelling *spelling, const struct column_spelling *next)
{
    struct spelling_counts counts = next->counts;
    spelling->counts.hex_codes += counts.hex_codes;
    spelling->counts.zeros += counts.zeros;
    for (size_t i = 0; i < SPELLING_TENTHS; i++)
        spelling->counts.tenths[i] |= counts.tenths[i];
}

static bool is_name_of_codes(const char *name)
{
    static const char *const words[] = {"hash", "hex", "bits", "binary", "fingerprint", "digest"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(name, words[i]))
            return true;
    }
    return strcasecmp(name, "code") == 0 || strcasecmp(name, "codes") == 0;
}

static bool may_be_bits(const struct column_spelling *spelling, const char *name)
{
    if (spelling->not_bits || !spelling->longest_bits.line)
        return false;
    if (is_name_of_codes(name))
        return true;
    return spelling->has_two_ones && strlen(spelling->longest_bits.text) >= BITS;
}

/* Card numbers and times in microseconds have 16 digits too. */
static bool may_be_hex(const struct column_spelling *spelling, const char *name)
{
    if (spelling->not_hex || spelling->counts.hex_codes == 0)
        return false;
    if (is_name_of_codes(name))
        return true;
    bool is_sparse = 5 * spelling->counts.zeros >= 2 * spelling->counts.hex_codes * HEX_DIGITS;
    bool is_nameless = isdigit((unsigned char)name[0]);
    return spelling->not_times &&
           (is_sparse || (is_nameless && spelling->counts.hex_codes <= FEW_CODES));
}

/* +5 beside -3 is a change. Beside 5, or as long as a phone number, the sign may mean more. */
static const struct example *find_lost_plus(const struct column_spelling *spelling)
{
    if (spelling->long_plus.line)
        return &spelling->long_plus;
    return spelling->plus.line && spelling->has_unsigned ? &spelling->plus : NULL;
}

void spelling_explain(const struct column_spelling *spelling, const char *name, bool all_natural,
                      struct import *import)
{
    const struct example *plus = all_natural ? find_lost_plus(spelling) : NULL;
    if (may_be_bits(spelling, name))
        import_warn(import,
                    AT_EXAMPLE ", read as a decimal number; if it is a code of bits, " KEEP_AS_TEXT,
                    EXAMPLE(name, spelling->longest_bits), name);
    else if (may_be_hex(spelling, name))
        import_warn(import,
                    AT_EXAMPLE ", read as a decimal number; if it is a hex code, " KEEP_AS_TEXT,
                    EXAMPLE(name, spelling->first_hex), name);
    else if (plus)
        import_warn(import,
                    AT_EXAMPLE ", read as a number without its plus sign; if it is a phone number "
                               "or an id, " KEEP_AS_TEXT,
                    EXAMPLE(name, *plus), name);
    else if (spelling->respelled.line)
        import_warn(import,
                    AT_EXAMPLE ", and above it the same number with or without a last zero; if "
                               "they differ, as versions do, " KEEP_AS_TEXT,
                    EXAMPLE(name, spelling->respelled), name);
}
