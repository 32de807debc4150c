/* These few conversions are written out because iconv's modules are absent from small systems. */
#include "codecs/encoding.h"

#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"

#define PIECE_BYTES (256 * KIB)

const char *const encoding_names[ENCODING_COUNT] = {
    [ENCODING_UNKNOWN] = "auto",
    [ENCODING_UTF8] = "utf-8",
    [ENCODING_UTF16LE] = "utf-16le",
    [ENCODING_UTF16BE] = "utf-16be",
    [ENCODING_UTF32LE] = "utf-32le",
    [ENCODING_UTF32BE] = "utf-32be",
    [ENCODING_WINDOWS_1252] = "windows-1252",
};

char *encoding_put_utf8(char *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(leads[more] | point >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3F));
    return out;
}

/* Text in a Latin script has a zero in every other byte, and no control character in the rest. */
static bool looks_like_utf16(const unsigned char *head, size_t length, size_t high)
{
    size_t units = length / 2, plain = 0;
    for (size_t i = 0; i < units; i++) {
        unsigned char low = head[2 * i + 1 - high];
        if (head[2 * i + high] != 0)
            continue;
        if (low < ' ' && low != '\t' && low != '\n' && low != '\r')
            return false;
        plain++;
    }
    return plain > units / 2;
}

enum encoding encoding_detect(const char *head, size_t length, size_t *mark_length)
{
    static const struct {
        const char *mark;
        size_t length;
        enum encoding encoding;
    } marks[] = {
        {"\xEF\xBB\xBF", 3, ENCODING_UTF8},    {"\xFF\xFE\0\0", 4, ENCODING_UTF32LE},
        {"\0\0\xFE\xFF", 4, ENCODING_UTF32BE}, {"\xFF\xFE", 2, ENCODING_UTF16LE},
        {"\xFE\xFF", 2, ENCODING_UTF16BE},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        *mark_length = marks[i].length;
        if (length >= *mark_length && memcmp(head, marks[i].mark, *mark_length) == 0)
            return marks[i].encoding;
    }
    *mark_length = 0;
    if (looks_like_utf16((const unsigned char *)head, length, 1))
        return ENCODING_UTF16LE;
    return looks_like_utf16((const unsigned char *)head, length, 0) ? ENCODING_UTF16BE
                                                                    : ENCODING_UNKNOWN;
}

static bool refuse_binary(uint64_t offset, struct error *error)
{
    return error_at(error, ERROR_UNSUPPORTED_FORMAT, "format",
                    "the file is neither .npy nor text: byte %" PRIu64 " is a NUL or control code; "
                    "for bare little-endian numbers add ?format=raw&dtype=int32, or their own type",
                    offset);
}

static bool refuse_malformed(enum encoding encoding, uint64_t offset, struct error *error)
{
    return error_at(error, ERROR_BAD_FILE, "encoding",
                    "the text is %s up to byte %" PRIu64 ", but not there; save it again as UTF-8, "
                    "or name its encoding, as in ?encoding=windows-1252",
                    encoding_names[encoding], offset);
}

struct utf8_census {
    uint64_t characters; /* well-formed, and beyond ASCII */
    uint64_t malformed, first_malformed;
};

/* How many of the first eight bytes come before a NUL or a byte beyond ASCII. */
static unsigned count_plain(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    uint64_t odd = (word | (word - UINT64_C(0x0101010101010101))) & UINT64_C(0x8080808080808080);
    return odd ? (unsigned)__builtin_ctzll(odd) / 8 : 8;
}

/* Well short of the window's edge, so that a character which starts before here is whole. */
static const char *piece_end(const struct cursor *cursor)
{
    return cursor->at + MIN((size_t)(cursor->end - cursor->at), PIECE_BYTES);
}

static bool count_piece(struct cursor *cursor, struct utf8_census *census, struct error *error)
{
    const char *at = cursor->at;
    for (const char *stop = piece_end(cursor); at < stop;) {
        unsigned plain = stop - at >= 8 ? count_plain(at) : 0;
        if (plain == 8) {
            at += 8;
            continue;
        }
        cursor->at = at += plain;
        if (*at == '\0')
            return refuse_binary(cursor_offset(cursor), error);
        size_t size = utf8_character(at, (size_t)(cursor->end - at));
        census->characters += size > 1;
        if (size == 0 && census->malformed++ == 0)
            census->first_malformed = cursor_offset(cursor);
        at += MAX(size, 1);
    }
    cursor->at = at;
    return true;
}

static bool take_census(const struct spool *text, struct utf8_census *census, struct error *error)
{
    struct cursor cursor;
    cursor_open(&cursor, text, 0);
    bool ok = true;
    while (ok && cursor_offset(&cursor) < spool_size(text))
        ok = cursor_fill(&cursor, error) && count_piece(&cursor, census, error);
    cursor_close(&cursor);
    return ok;
}

static uint32_t decode_windows_1252(unsigned char byte)
{
    static const uint16_t from_0x80[32] = {
        0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};
    return byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

static bool take_unit(struct cursor *cursor, enum encoding encoding, uint32_t *unit)
{
    size_t size = encoding >= ENCODING_UTF32LE ? 4 : 2;
    if ((size_t)(cursor->end - cursor->at) < size)
        return false;
    *unit = 0;
    memcpy(unit, cursor->at, size);
    if (encoding == ENCODING_UTF16BE || encoding == ENCODING_UTF32BE)
        *unit = __builtin_bswap32(*unit) >> (32 - 8 * size);
    cursor->at += size;
    return true;
}

static bool take_point(struct cursor *cursor, enum encoding encoding, uint32_t *point)
{
    if (encoding == ENCODING_WINDOWS_1252) {
        *point = decode_windows_1252((unsigned char)*cursor->at++);
        return true;
    }
    if (!take_unit(cursor, encoding, point))
        return false;
    if (*point < 0xD800 || *point > 0xDFFF)
        return *point <= 0x10FFFF;
    uint32_t low;
    if (*point >= 0xDC00 || !take_unit(cursor, encoding, &low) || low >> 10 != 0xDC00 >> 10)
        return false;
    *point = 0x10000 + ((*point & 0x3FF) << 10 | (low & 0x3FF));
    return true;
}

static bool convert_piece(struct cursor *cursor, enum encoding encoding, char *piece,
                          struct spool *converted, struct error *error)
{
    char *out = piece;
    for (const char *stop = piece_end(cursor); cursor->at < stop;) {
        uint32_t point;
        if (!take_point(cursor, encoding, &point))
            return refuse_malformed(encoding, cursor_offset(cursor), error);
        if (point < '\t')
            return refuse_binary(cursor_offset(cursor) - 1, error);
        out = encoding_put_utf8(out, point);
    }
    return spool_append(converted, piece, (size_t)(out - piece), error);
}

static bool convert(struct spool *text, enum encoding encoding, struct error *error)
{
    struct spool converted = {.folder = text->folder};
    struct bytes piece = {0};
    struct cursor cursor;
    cursor_open(&cursor, text, 0);
    bool ok = bytes_reserve(&piece, 4 * MIN(spool_size(text), PIECE_BYTES)) || error_memory(error);
    while (ok && cursor_offset(&cursor) < spool_size(text))
        ok = cursor_fill(&cursor, error) &&
             convert_piece(&cursor, encoding, piece.data, &converted, error);
    cursor_close(&cursor);
    bytes_free(&piece);
    spool_clear(text);
    *text = converted;
    return ok;
}

bool encoding_convert(struct spool *text, enum encoding *encoding, struct error *error)
{
    if (*encoding > ENCODING_UTF8)
        return convert(text, *encoding, error);
    struct utf8_census census = {0};
    if (!take_census(text, &census, error))
        return false;
    /* Windows-1252 forms a UTF-8 character now and then by chance, but not as a rule. */
    if (*encoding == ENCODING_UNKNOWN && census.malformed > 4 * census.characters) {
        *encoding = ENCODING_WINDOWS_1252;
        return convert(text, *encoding, error);
    }
    *encoding = ENCODING_UTF8;
    return census.malformed == 0 || refuse_malformed(*encoding, census.first_malformed, error);
}
