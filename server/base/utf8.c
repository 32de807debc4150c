#include "base/utf8.h"

size_t utf8_character(const char *text, size_t length)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > length)
        return 0;
    uint32_t point = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < lowest[size] || point > 0x10FFFF || surrogate ? 0 : size;
}

bool utf8_valid(const char *text, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        size = utf8_character(text + at, length - at);
        if (size == 0)
            return false;
    }
    return true;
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
