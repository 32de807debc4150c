#include "codecs/plain_rows.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define REACH_BYTES (64 * KIB)

enum {
    CHUNK_BYTES = 64
};

/* A bit for each byte of the chunk that is a line end or one of the two. */
static inline uint64_t find_marks(const char *chunk, char delimiter, char quote)
{
    uint64_t marks = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (unsigned at = 0; at < CHUNK_BYTES; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(chunk + at));
        __m128i found = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8(quote));
        marks |= (uint64_t)_mm_movemask_epi8(found) << at;
    }
#else
    for (unsigned at = 0; at < CHUNK_BYTES; at++) {
        char byte = chunk[at];
        bool found = (byte == '\n') | (byte == '\r') | (byte == delimiter) | (byte == quote);
        marks |= (uint64_t)found << at;
    }
#endif
    return marks;
}

/* Not with a blank, a delimiter, a line end, "", or what may be a byte order mark. */
static inline bool starts_with_content(const struct delimited *reader, const char *line)
{
    return reader->classes[(unsigned char)*line] == 0 && *line != '\xEF' &&
           (line[0] != '"' || line[1] != '"');
}

/* Where a cell that opens with a quote ends; 0 if it is not plain. */
static uint32_t find_quoted_end(const struct delimited *reader, const char *text, uint32_t start)
{
    const char *close = strpbrk(text + start + 1, "\"\r\n");
    if (!close || *close != '"' || close - text >= (ptrdiff_t)REACH_BYTES)
        return 0;
    bool ends = close[1] == reader->delimiter || close[1] == '\n' || close[1] == '\r';
    return ends ? (uint32_t)(close + 1 - text) : 0;
}

/* Returns how many whole rows it found. */
static size_t split(struct plain_rows *rows, const struct delimited *reader, size_t reach)
{
    const char *text = rows->text;
    char delimiter = (char)(reader->delimiter == DELIMITER_NONE ? '\0' : reader->delimiter);
    char quote = reader->quotes ? '"' : '\0';
    size_t width = rows->width, count = 0, most = PLAIN_CELLS / width;
    struct plain_span *cell = rows->cells, *last_of_row = cell + width - 1;
    uint32_t start = 0, passed = 0;
    for (uint32_t chunk = 0; chunk + CHUNK_BYTES <= reach; chunk += CHUNK_BYTES) {
        for (uint64_t marks = find_marks(text + chunk, delimiter, quote); marks;
             marks &= marks - 1) {
            uint32_t end = chunk + (uint32_t)__builtin_ctzll(marks);
            if (end < passed)
                continue; /* within quotes, or the LF of a CRLF */
            if (text[end] == quote) {
                passed = end == start ? find_quoted_end(reader, text, start) : 0;
                if (!passed)
                    return count;
                rows->has_quotes = true;
                continue;
            }
            *cell = (struct plain_span){.start = start, .end = end};
            start = end + 1;
            if (cell++ != last_of_row) {
                if (text[end] != delimiter)
                    return count;
                continue;
            }
            if (text[end] == '\r')
                passed = start += text[start] == '\n';
            else if (text[end] != '\n')
                return count;
            if (++count == most || !starts_with_content(reader, text + start))
                return count;
            last_of_row += width;
        }
    }
    return count;
}

void plain_rows_find(struct plain_rows *rows, const struct delimited *reader, size_t width,
                     uint64_t bytes)
{
    const struct cursor *cursor = &reader->cursor;
    size_t left = (size_t)(cursor->end - cursor->at);
    rows->text = cursor->at;
    rows->first_line = reader->line;
    rows->width = width;
    rows->count = 0;
    rows->has_quotes = false;
    if (reader->delimiter == DELIMITER_SPACES || width > PLAIN_CELLS || left < PLAIN_SLACK)
        return;
    if (starts_with_content(reader, cursor->at))
        rows->count = split(rows, reader, MIN(MIN(bytes, REACH_BYTES), left - PLAIN_SLACK));
}

void plain_rows_pass(const struct plain_rows *rows, struct delimited *reader)
{
    const char *end = rows->text + rows->cells[rows->count * rows->width - 1].end;
    reader->cursor.at = end + 1 + (end[0] == '\r' && end[1] == '\n');
    reader->line += rows->count;
}
