#include "codecs/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "base/utf8.h"

#define PIECE_BYTES (256 * KIB)
#define RUN_CHARACTERS 16
#define STRIDE_BYTES 256 /* a fixed trip count, which the compiler vectorises at -O2 */
#define UTF8_MARK "\xEF\xBB\xBF"

static const struct encoding utf8 = {.name = "utf-8"}, windows_1252 = {.name = "windows-1252"};

static bool open_converter(const struct encoding *encoding, iconv_t *converter)
{
    *converter = iconv_open("UTF-8", encoding->name);
    return (intptr_t)*converter != -1;
}

bool encoding_parse(const char *name, struct encoding *encoding)
{
    *encoding = (struct encoding){0};
    if (strcasecmp(name, "auto") == 0)
        return true;
    /* To iconv, a name without letters or digits means the locale's encoding. */
    if (!isalnum((unsigned char)name[0]) || strlen(name) >= sizeof encoding->name)
        return false;
    for (size_t i = 0; name[i]; i++)
        encoding->name[i] = (char)tolower((unsigned char)name[i]);
    iconv_t converter;
    if (!open_converter(encoding, &converter))
        return false;
    iconv_close(converter);
    return true;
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

static struct encoding detect(const char *head, size_t length)
{
    static const struct {
        const char *mark;
        size_t length;
        struct encoding encoding;
    } marks[] = {
        {.mark = UTF8_MARK, .length = 3, .encoding.name = "utf-8"},
        {.mark = "\xFF\xFE\0\0", .length = 4, .encoding.name = "utf-32le"},
        {.mark = "\0\0\xFE\xFF", .length = 4, .encoding.name = "utf-32be"},
        {.mark = "\xFF\xFE", .length = 2, .encoding.name = "utf-16le"},
        {.mark = "\xFE\xFF", .length = 2, .encoding.name = "utf-16be"},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (length >= marks[i].length && memcmp(head, marks[i].mark, marks[i].length) == 0)
            return marks[i].encoding;
    }
    if (looks_like_utf16((const unsigned char *)head, length, 1))
        return (struct encoding){.name = "utf-16le"};
    if (looks_like_utf16((const unsigned char *)head, length, 0))
        return (struct encoding){.name = "utf-16be"};
    return (struct encoding){0};
}

/*
 * The other marks stay until the text is converted: plain "utf-16" takes its byte order from one.
 */
size_t encoding_detect(const char *head, size_t length, struct encoding *encoding)
{
    if (!encoding->name[0])
        *encoding = detect(head, length);
    return length >= 3 && memcmp(head, UTF8_MARK, 3) == 0 ? 3 : 0;
}

static bool refuse_binary(uint64_t offset, struct error *error)
{
    return error_at(
        error, ERROR_UNSUPPORTED_FORMAT, "format",
        "the file is neither .npy nor text: it has a NUL or control code near byte %" PRIu64 "; "
        "for bare little-endian numbers add ?format=raw&dtype=int32, or their own type",
        offset);
}

bool encoding_check_head(const char *head, size_t length, const struct encoding *encoding,
                         struct error *error)
{
    const char *nul = memchr(head, '\0', length);
    if (nul && (!encoding->name[0] || strcmp(encoding->name, utf8.name) == 0))
        return refuse_binary((uint64_t)(nul - head), error);
    return true;
}

static bool refuse_malformed(const struct encoding *encoding, uint64_t offset, struct error *error)
{
    return error_at(error, ERROR_BAD_FILE, "encoding",
                    "the text is %s up to byte %" PRIu64 ", but not there; save it again as UTF-8, "
                    "or name its encoding, as in ?encoding=windows-1252",
                    encoding->name, offset);
}

/* Whether the bytes after the first are all of characters of one or two bytes, and none a NUL. */
static bool is_narrow_stride(const uint8_t *bytes)
{
    uint8_t faults = 0;
    for (size_t i = 1; i <= STRIDE_BYTES; i++) {
        uint8_t byte = bytes[i], continues = (byte & 0xC0) == 0x80, must = bytes[i - 1] >= 0xC0;
        faults |= (byte == 0) | (byte >= 0xE0) | ((byte & 0xFE) == 0xC0) | (continues ^ must);
    }
    return !faults;
}

bool encoding_is_sound(const char *text, size_t length)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t at = 0;
    if (length > 0 && bytes[0] > 0 && (bytes[0] < 0x80 || (bytes[0] >= 0xC2 && bytes[0] < 0xE0))) {
        while (length - at > STRIDE_BYTES && is_narrow_stride(bytes + at))
            at += STRIDE_BYTES;
        at -= (bytes[at] & 0xC0) == 0x80;
    }
    return !memchr(text + at, '\0', length - at) && utf8_valid(text + at, length - at);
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

/* Counts the characters beyond ASCII at the cursor, up to and with the first malformed byte. */
static void count_run(struct cursor *cursor, struct utf8_census *census)
{
    const uint8_t *start = (const uint8_t *)cursor->at, *end = start;
    uint64_t leads = 0;
    while (*end >= 0xC0 && leads < RUN_CHARACTERS) {
        leads++;
        const uint8_t *lead = end++;
        while ((*end & 0xC0) == 0x80 && end - lead < 4)
            end++;
    }
    const uint8_t *fault = end > start ? u8_check(start, (size_t)(end - start)) : start;
    cursor->at = (const char *)(fault ? fault : end);
    census->characters += fault ? u8_mbsnlen(start, (size_t)(fault - start)) : leads;
    if (!fault)
        return;
    if (census->malformed++ == 0)
        census->first_malformed = cursor_offset(cursor);
    cursor->at++;
}

/* Stops well short of the window's edge, so that a run which starts within the piece is whole. */
static bool count_piece(struct cursor *cursor, struct utf8_census *census, struct error *error)
{
    const char *at = cursor->at, *stop = at + MIN((size_t)(cursor->end - at), PIECE_BYTES);
    while (at < stop) {
        unsigned plain = stop - at >= 8 ? count_plain(at) : *at != '\0' && isascii(*at);
        if (plain == 8) {
            at += 8;
        } else if (plain > 0) {
            at += plain;
        } else {
            cursor->at = at;
            if (*at == '\0')
                return refuse_binary(cursor_offset(cursor), error);
            count_run(cursor, census);
            at = cursor->at;
        }
    }
    cursor->at = at;
    return true;
}

static bool take_census(const struct spool *text, struct utf8_census *census, struct error *error)
{
    struct cursor cursor;
    cursor_open(&cursor, text, 0);
    bool ok = true;
    while (ok && cursor_offset(&cursor) < spool_size(text)) {
        ok = cursor_fill(&cursor, error);
        if (ok)
            ok = count_piece(&cursor, census, error);
    }
    cursor_close(&cursor);
    return ok;
}

struct conversion {
    const struct encoding *encoding;
    iconv_t converter;
    struct cursor from;
    struct spool to;
    char piece[PIECE_BYTES];
};

/* Checks what iconv made of the input that starts at `offset`, and spools it. */
static bool keep_piece(struct conversion *conversion, size_t length, uint64_t offset,
                       struct error *error)
{
    const char *piece = conversion->piece;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)piece[i] < '\t') {
            uint64_t taken = cursor_offset(&conversion->from) - offset;
            return refuse_binary(offset + taken * i / length, error);
        }
    }
    if (!utf8_valid(piece, length)) /* iconv lets code points past U+10FFFF through */
        return refuse_malformed(conversion->encoding, offset, error);
    size_t mark = offset == 0 && length >= 3 && memcmp(piece, UTF8_MARK, 3) == 0 ? 3 : 0;
    return spool_append(&conversion->to, piece + mark, length - mark, error);
}

static bool convert_piece(struct conversion *conversion, struct error *error)
{
    struct cursor *from = &conversion->from;
    if (!cursor_fill(from, error))
        return false;
    uint64_t offset = cursor_offset(from);
    char *in = (char *)from->at, *out = conversion->piece;
    size_t left = (size_t)(from->end - from->at), room = PIECE_BYTES - 2;
    size_t outcome = iconv(conversion->converter, &in, &left, &out, &room);
    /* A character that the window's edge cuts is whole in the next piece. */
    bool malformed =
        outcome == (size_t)-1 && (errno == EILSEQ || (errno == EINVAL && from->unread == 0));
    if (malformed && strcmp(conversion->encoding->name, windows_1252.name) == 0) {
        /* glibc leaves five bytes undefined, which Windows reads as the controls of that number. */
        out += u8_uctomb((uint8_t *)out, (unsigned char)*in++, 2);
        malformed = false;
    }
    from->at = in;
    if (!keep_piece(conversion, (size_t)(out - conversion->piece), offset, error))
        return false;
    if (malformed)
        return refuse_malformed(conversion->encoding, cursor_offset(from), error);
    return true;
}

static bool convert_pieces(struct conversion *conversion, uint64_t size, struct error *error)
{
    while (cursor_offset(&conversion->from) < size) {
        if (!convert_piece(conversion, error))
            return false;
    }
    /* Some converters hold a letter back, in case an accent follows. */
    char *out = conversion->piece;
    size_t room = PIECE_BYTES;
    if (iconv(conversion->converter, NULL, NULL, &out, &room) == (size_t)-1)
        return refuse_malformed(conversion->encoding, size, error);
    return keep_piece(conversion, PIECE_BYTES - room, size, error);
}

static bool convert(struct spool *text, const struct encoding *encoding, struct error *error)
{
    struct conversion *conversion = calloc(1, sizeof *conversion);
    if (!conversion)
        return error_memory(error);
    if (!open_converter(encoding, &conversion->converter)) {
        free(conversion);
        return error_at(error, ERROR_UNAVAILABLE, "encoding",
                        "the server's iconv could not be opened for %s; send the text as UTF-8",
                        encoding->name);
    }
    conversion->encoding = encoding;
    conversion->to.folder = text->folder;
    cursor_open(&conversion->from, text, 0);
    bool ok = convert_pieces(conversion, spool_size(text), error);
    cursor_close(&conversion->from);
    iconv_close(conversion->converter);
    spool_clear(text);
    *text = conversion->to;
    free(conversion);
    return ok;
}

bool encoding_convert(struct spool *text, struct encoding *encoding, bool *fell_back,
                      struct error *error)
{
    bool known = encoding->name[0];
    *fell_back = false;
    if (known && strcmp(encoding->name, utf8.name) != 0)
        return convert(text, encoding, error);
    struct utf8_census census = {0};
    if (!take_census(text, &census, error))
        return false;
    /* Windows-1252 forms a UTF-8 character now and then by chance, but not as a rule. */
    *fell_back = !known && census.malformed > 4 * census.characters;
    *encoding = *fell_back ? windows_1252 : utf8;
    if (*fell_back)
        return convert(text, encoding, error);
    if (census.malformed > 0)
        return refuse_malformed(encoding, census.first_malformed, error);
    return true;
}
