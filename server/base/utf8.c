#include "base/utf8.h"

#include <unistr.h>

size_t utf8_character(const char *text, size_t length)
{
    if ((unsigned char)text[0] < 0x80)
        return 1;
    int size = u8_mblen((const uint8_t *)text, length);
    return size > 0 ? (size_t)size : 0;
}

bool utf8_valid(const char *text, size_t length)
{
    return length == 0 || !u8_check((const uint8_t *)text, length);
}

void utf8_escape(struct bytes *out, const char *text, size_t length, bool quoted)
{
    size_t copied = 0;
    if (length == 0)
        return;
    for (size_t at = 0; at < length;) {
        unsigned char byte = (unsigned char)text[at];
        size_t size = utf8_character(text + at, length - at);
        bool special = quoted && (byte == '"' || byte == '\\');
        if (size > 0 && byte >= ' ' && !special) {
            at += size;
            continue;
        }
        bytes_append(out, text + copied, at - copied);
        if (size == 0)
            bytes_puts(out, "\xEF\xBF\xBD");
        else
            bytes_printf(out, special ? "\\%c" : "\\u%04x", byte);
        copied = ++at;
    }
    bytes_append(out, text + copied, length - copied);
}
