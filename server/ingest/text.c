#include "ingest/text.h"

#include <string.h>

#define HEAD_BYTES (4 * CURSOR_LOOKAHEAD)

/* No user sees this, as text_read starts over. */
static bool lose_bet(const struct import *import)
{
    return error_set(import->error, ERROR_BAD_FILE, "the text cannot be read as it arrives");
}

/* Checks what has been spooled, but for a last character that may go on. */
static bool check_sound(struct import *import, uint64_t from)
{
    struct cursor cursor;
    cursor_open(&cursor, &import->text, from);
    bool ok = true;
    for (bool is_last = false; ok && !is_last;) {
        ok = cursor_fill(&cursor, import->error);
        if (!ok)
            break;
        is_last = cursor.unread == 0;
        const char *end = cursor.end;
        if (!is_last || !import->source.ended) {
            for (end--; cursor.end - end < 4 && (*end & 0xC0) == 0x80;)
                end--;
        }
        if (!encoding_is_sound(cursor.at, (size_t)(end - cursor.at)))
            ok = lose_bet(import);
        cursor.at = end;
    }
    cursor_close(&cursor);
    return ok;
}

bool text_check_reach(const struct import *import, uint64_t offset)
{
    return !import->text_is_partial || offset < HEAD_BYTES / 2 || lose_bet(import);
}

bool text_fetch(struct import *import, uint64_t offset, size_t length, char *destination,
                size_t *got)
{
    size_t spooled = MIN(length, spool_size(&import->text) - offset), added;
    if (!spool_read(&import->text, offset, spooled, destination, import->error))
        return false;
    *got = spooled;
    if (spooled == length || !import->text_is_partial)
        return true;
    if (!source_read(&import->source, destination + spooled, length - spooled, &added,
                     import->error))
        return false;
    *got += added;
    return spool_append(&import->text, destination + spooled, added, import->error);
}

bool text_complete(struct import *import, uint64_t sound)
{
    if (!import->text_is_partial)
        return true;
    if (!source_spool(&import->source, &import->text, import->error))
        return false;
    if (!check_sound(import, sound))
        return false;
    import->text_is_partial = false;
    return true;
}

/* The head stays in memory until more follows, since guessing reads it many times. */
static bool take_head(struct import *import, struct encoding *encoding)
{
    struct import_source *source = &import->source;
    struct bytes *head = &import->text.tail;
    char mark[sizeof(uint32_t)];
    size_t got = encoding_detect(source->head, source->head_length, encoding);
    if (!encoding_check_head(source->head, source->head_length, encoding, import->error))
        return false;
    if (!source_read(source, mark, got, &got, import->error))
        return false;
    for (size_t wanted = sizeof source->head; head->length < HEAD_BYTES; wanted *= 4) {
        wanted = MIN(wanted, HEAD_BYTES - head->length);
        char *end = bytes_reserve(head, wanted);
        if (!end)
            return error_memory(import->error);
        if (!source_read(source, end, wanted, &got, import->error))
            return false;
        bytes_resize(head, head->length + got);
        if (got < wanted)
            break;
    }
    return true;
}

static bool read_whole(struct import *import, const struct import_reader *reader, text_reader *read,
                       struct encoding *encoding)
{
    bool fell_back;
    if (!import->source.ended && !source_spool(&import->source, &import->text, import->error))
        return false;
    if (!encoding_convert(&import->text, encoding, &fell_back, import->error))
        return false;
    if (fell_back)
        import_warn(import, "the text is not UTF-8, and was read as Windows-1252; if its letters "
                            "come out wrong, name its encoding, as in encoding=iso-8859-2");
    return read(import, reader, encoding->name);
}

/* Whether the failure may have come of seeing only a part, or of taking it for UTF-8. */
static bool may_start_over(const struct import *import)
{
    enum error_code code = import->error->code;
    return import->text_is_partial && !import->source.failed &&
           (code == ERROR_BAD_FILE || code == ERROR_INVALID_REQUEST);
}

bool text_read(struct import *import, const struct import_reader *reader, text_reader *read)
{
    struct encoding encoding = import->options.encoding;
    if (!take_head(import, &encoding))
        return false;
    bool may_be_utf8 = !encoding.name[0] || strcmp(encoding.name, "utf-8") == 0;
    if (import->text.tail.length < HEAD_BYTES || import->source.ended || !may_be_utf8)
        return read_whole(import, reader, read, &encoding);

    size_t reported = import->ingested->report.length;
    import->text_is_partial = true;
    if (check_sound(import, 0) && read(import, reader, "utf-8"))
        return true;
    if (!may_start_over(import))
        return false;
    import->text_is_partial = false;
    import_start_over(import, reported);
    return read_whole(import, reader, read, &encoding);
}
