#include "codecs/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/util.h"

#define MAX_HEADER_BYTES MIB
#define MAX_ITEM_BYTES MIB
#define DAY_SECONDS INT64_C(86400)

/* The header is a Python literal: {'descr': '<i4', 'fortran_order': False, 'shape': (3,), } */
struct literal {
    const char *at, *end;
};

static bool take(struct literal *literal, const char *token)
{
    while (literal->at < literal->end && isspace((unsigned char)*literal->at))
        literal->at++;
    size_t length = strlen(token);
    if ((size_t)(literal->end - literal->at) < length || memcmp(literal->at, token, length) != 0)
        return false;
    literal->at += length;
    return true;
}

static bool take_string(struct literal *literal, char text[NPY_DESCR_SIZE])
{
    if (!take(literal, "'") && !take(literal, "\""))
        return false;
    const char *start = literal->at;
    const char *close = memchr(start, start[-1], MIN(literal->end - start, NPY_DESCR_SIZE));
    if (!close)
        return false;
    *(char *)mempcpy(text, start, (size_t)(close - start)) = '\0';
    literal->at = close + 1;
    return true;
}

static bool take_size(struct literal *literal, uint64_t *size)
{
    take(literal, "");
    const char *start = literal->at;
    for (*size = 0; literal->at < literal->end && isdigit((unsigned char)*literal->at);)
        *size = *size * 10 + (uint64_t)(*literal->at++ - '0');
    ptrdiff_t digits = literal->at - start;
    take(literal, "L"); /* Python 2 wrote it */
    return digits > 0 && digits < 19;
}

static bool take_shape(struct literal *literal, struct npy_header *header)
{
    header->dimensions = 0;
    header->shape[0] = header->shape[1] = 1;
    if (!take(literal, "("))
        return false;
    while (!take(literal, ")")) {
        uint64_t size;
        if (!take_size(literal, &size))
            return false;
        if (header->dimensions < COUNT_OF(header->shape))
            header->shape[header->dimensions] = size;
        header->dimensions++;
        if (!take(literal, ","))
            return take(literal, ")");
    }
    return true;
}

static bool refuse_malformed(struct error *error)
{
    return error_set(error, ERROR_BAD_FILE,
                     "the .npy file's header is damaged; save the array again with numpy.save");
}

static bool refuse_array(struct error *error, const char *what, const char *remedy)
{
    return error_set(error, ERROR_UNSUPPORTED_FORMAT, "the .npy file holds %s; %s", what, remedy);
}

static const struct npy_time_unit time_units_of_numpy[] = {
    {.name = "Y]", .dtype = DTYPE_DATE, .months = 12},
    {.name = "M]", .dtype = DTYPE_DATE, .months = 1},
    {.name = "W]", .dtype = DTYPE_DATE, .ticks = 7 * DAY_SECONDS},
    {.name = "D]", .dtype = DTYPE_DATE, .ticks = DAY_SECONDS},
    {.name = "h]", .dtype = DTYPE_TIMESTAMP, .ticks = 3600},
    {.name = "m]", .dtype = DTYPE_TIMESTAMP, .ticks = 60},
    {.name = "s]", .dtype = DTYPE_TIMESTAMP, .ticks = 1},
    {.name = "ms]", .dtype = DTYPE_TIMESTAMP, .ticks = 1, .digits = 3},
    {.name = "us]", .dtype = DTYPE_TIMESTAMP, .ticks = 1, .digits = 6},
    {.name = "ns]", .dtype = DTYPE_TIMESTAMP, .ticks = 1, .digits = 9},
};

/* As in M8[ms], or M8[15m]. */
static bool parse_time_unit(const char *descr, struct npy_header *header, struct error *error)
{
    header->item_size = sizeof(int64_t);
    if (strncmp(descr, "M8[", 3) == 0) {
        char *name = (char *)descr + 3;
        header->time_step = isdigit((unsigned char)*name) ? strtoll(name, &name, 10) : 1;
        for (size_t i = 0; i < COUNT_OF(time_units_of_numpy); i++) {
            header->time_unit = &time_units_of_numpy[i];
            if (header->time_step > 0 && strcmp(name, header->time_unit->name) == 0)
                return true;
        }
    }
    return refuse_array(error, "datetime64 values with no unit, or one below nanoseconds",
                        "convert them first, with astype('datetime64[ns]')");
}

bool npy_moment(const struct npy_header *header, int64_t element, struct moment *moment)
{
    const struct npy_time_unit *unit = header->time_unit;
    int64_t count, per_second = time_units(unit->digits);
    *moment = (struct moment){0};
    if (__builtin_mul_overflow(element, header->time_step, &count))
        return false;
    if (unit->months) {
        struct tm first_day = {.tm_year = 70, .tm_mday = 1};
        if (__builtin_mul_overflow(count, unit->months, &first_day.tm_mon))
            return false;
        moment->seconds = timegm(&first_day);
        return true;
    }
    if (__builtin_mul_overflow(count, unit->ticks, &count))
        return false;
    int64_t fraction = count % per_second;
    moment->seconds = count / per_second - (fraction < 0);
    moment->nanoseconds = (uint32_t)((fraction < 0 ? fraction + per_second : fraction) *
                                     time_units(9 - unit->digits));
    return true;
}

static bool parse_descr(const char *descr, struct npy_header *header, struct error *error)
{
    header->big_endian = descr[0] == '>';
    descr += descr[0] && strchr("<>|=", descr[0]);
    header->kind = descr[0];
    switch (header->kind) {
    case 'O':
        return refuse_array(error, "an object array, which is a pickle and is never read",
                            "convert it first, with astype(str) or astype(float)");
    case 'c':
        return refuse_array(error, "complex numbers", "save their real and imag parts apart");
    case 'M':
        return parse_time_unit(descr, header, error);
    case 'm':
        return refuse_array(error, "timedelta64 values",
                            "convert them first, with astype('int64')");
    case 'V':
        return refuse_array(error, "void records", "view them as uint8 first");
    default:
        break;
    }
    if (!header->kind || !strchr("biufSU", header->kind) || !isdigit((unsigned char)descr[1]))
        return refuse_malformed(error);
    char *end;
    uint64_t size = strtoull(descr + 1, &end, 10);
    if (size > MAX_ITEM_BYTES)
        return refuse_array(error, "very long strings", "keep them under a million characters");
    header->item_size = (uint32_t)(header->kind == 'U' ? 4 * size : size);
    if (header->kind == 'f' && size > 8)
        return refuse_array(error, "long doubles", "convert them first, with astype('float64')");
    bool is_number = size == 2 || size == 4 || size == 8 || (size == 1 && header->kind != 'f');
    bool known = header->kind == 'b' ? size == 1 : is_number || isupper(header->kind);
    return (known && size > 0 && !*end) || refuse_malformed(error);
}

static bool parse_member(struct literal *literal, struct npy_header *header, unsigned *seen,
                         struct error *error)
{
    char text[NPY_DESCR_SIZE];
    if (!take_string(literal, text) || !take(literal, ":"))
        return refuse_malformed(error);
    if (strcmp(text, "descr") == 0) {
        *seen |= 1;
        if (take(literal, "["))
            return refuse_array(error, "a structured array", "save each field apart, or as CSV");
        return take_string(literal, text) ? parse_descr(text, header, error)
                                          : refuse_malformed(error);
    }
    if (strcmp(text, "fortran_order") == 0) {
        *seen |= 2;
        header->fortran_order = take(literal, "True");
        return header->fortran_order || take(literal, "False") || refuse_malformed(error);
    }
    *seen |= 4;
    return (strcmp(text, "shape") == 0 && take_shape(literal, header)) || refuse_malformed(error);
}

/* Version 1 gives the literal's length in two bytes, and the later ones in four. */
static size_t literal_offset(const char *prefix)
{
    return prefix[6] == 1 ? 10 : 12;
}

bool npy_header_length(const char *prefix, size_t *length, struct error *error)
{
    if (prefix[6] < 1 || prefix[6] > 3)
        return error_set(error, ERROR_UNSUPPORTED_FORMAT,
                         "the .npy file has version %u; versions 1 to 3 are read",
                         (unsigned char)prefix[6]);
    uint32_t literal_bytes = 0;
    memcpy(&literal_bytes, prefix + 8, literal_offset(prefix) - 8);
    *length = literal_offset(prefix) + literal_bytes;
    return (*length >= NPY_PREFIX_BYTES && *length <= MAX_HEADER_BYTES) || refuse_malformed(error);
}

bool npy_parse_header(const char *text, size_t length, struct npy_header *header,
                      struct error *error)
{
    struct literal literal = {.at = text + literal_offset(text), .end = text + length};
    unsigned seen = 0;
    *header = (struct npy_header){0};
    if (!take(&literal, "{"))
        return refuse_malformed(error);
    for (bool comma = true; !take(&literal, "}"); comma = take(&literal, ",")) {
        if (!comma)
            return refuse_malformed(error);
        if (!parse_member(&literal, header, &seen, error))
            return false;
    }
    take(&literal, "");
    if (seen != 7 || literal.at != literal.end)
        return refuse_malformed(error);
    if (header->dimensions > 2)
        return refuse_array(error, "more than two dimensions", "flatten it first, with ravel()");
    return true;
}
