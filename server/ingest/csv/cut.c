#include "ingest/csv/cut.h"

#include <stdlib.h>
#include <string.h>

#include "ingest/text.h"

#define USUAL_BYTES (512 * KIB)
#define MOST_BYTES CURSOR_LOOKAHEAD /* so that no piece holds a cell that is over the limit */

enum {
    STRIDE = 256 /* a fixed trip count, which the compiler vectorises at -O2 */
};

size_t cut_usual_bytes(void)
{
    const char *given = getenv("CLERKD_CSV_BLOCK");
    size_t bytes = given ? strtoul(given, NULL, 10) : 0;
    return bytes > 0 ? MIN(bytes, MOST_BYTES) : USUAL_BYTES;
}

static bool has_odd_quotes(const char *text, size_t length)
{
    const char *at = memchr(text, '"', length), *end = text + length;
    uint8_t count = 0;
    if (!at)
        return false;
    for (; end - at >= STRIDE; at += STRIDE) {
        for (size_t i = 0; i < STRIDE; i++)
            count += at[i] == '"';
    }
    for (; at < end; at++)
        count += *at == '"';
    return count % 2;
}

/*
 * The length up to the last line end outside quotes. A lone quote, as in 5", can make all seem to
 * be inside, and then the last of those is as good a guess. A CR at the very end may be half a
 * CRLF.
 */
static size_t find_end(const char *text, size_t length, bool quotes)
{
    bool inside = quotes && has_odd_quotes(text, length);
    size_t last = 0;
    for (size_t end = length; end > 0; end--) {
        char byte = text[end - 1];
        inside ^= quotes && byte == '"';
        if (byte != '\n' && (byte != '\r' || end == length || text[end] == '\n'))
            continue;
        if (!inside)
            return end;
        last = MAX(last, end);
    }
    return last;
}

bool cut_take(struct text_cut *cut, struct import *import, bool quotes, uint64_t offset,
              size_t bytes)
{
    struct bytes *copy = &cut->copy.tail;
    for (;; bytes = MIN(2 * bytes, MOST_BYTES)) {
        copy->length = 0;
        if (!bytes_reserve(copy, bytes + COPY_ALIGNMENT))
            return error_memory(import->error);
        cut->start = (offset - (uintptr_t)copy->data) % COPY_ALIGNMENT;
        char *text = copy->data + cut->start;
        size_t got;
        if (!text_fetch(import, offset, bytes, text, &got))
            return false;
        cut->is_last = got < bytes;
        cut->length = cut->is_last ? got : find_end(text, got, quotes);
        if (cut->length > 0 || cut->is_last || bytes == MOST_BYTES)
            break;
    }
    bytes_resize(copy, cut->start + cut->length);
    return true;
}
