#include "base/bytes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

char *bytes_reserve(struct bytes *bytes, size_t extra)
{
    if (extra > SIZE_MAX / 4 - bytes->length)
        bytes->failed = true;
    if (bytes->failed)
        return NULL;
    size_t needed = bytes->length + extra + 1;
    if (needed > bytes->capacity) {
        size_t capacity = MAX(needed, MAX(2 * bytes->capacity, 128));
        char *grown = realloc(bytes->data, capacity);
        if (!grown) {
            bytes->failed = true;
            return NULL;
        }
        grown[bytes->length] = '\0';
        bytes->data = grown;
        bytes->capacity = capacity;
    }
    return bytes->data + bytes->length;
}

void bytes_resize(struct bytes *bytes, size_t length)
{
    bytes->length = length;
    if (bytes->data)
        bytes->data[length] = '\0';
}

void bytes_append(struct bytes *bytes, const void *data, size_t length)
{
    char *end = bytes_reserve(bytes, length);
    if (!end || length == 0)
        return;
    memcpy(end, data, length);
    bytes_resize(bytes, bytes->length + length);
}

void bytes_puts(struct bytes *bytes, const char *text)
{
    bytes_append(bytes, text, strlen(text));
}

void bytes_putc(struct bytes *bytes, char byte)
{
    bytes_append(bytes, &byte, 1);
}

void bytes_vprintf(struct bytes *bytes, const char *format, va_list arguments)
{
    size_t room = 100;
    for (char *end; (end = bytes_reserve(bytes, room));) {
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(end, room + 1, format, copy);
        va_end(copy);
        if (length >= 0 && (size_t)length <= room) {
            bytes->length += (size_t)length;
            return;
        }
        *end = '\0';
        room = length < 0 ? SIZE_MAX : (size_t)length;
    }
}

void bytes_printf(struct bytes *bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(bytes, format, arguments);
    va_end(arguments);
}

bool bytes_check(const struct bytes *bytes, struct error *error)
{
    return !bytes->failed || error_memory(error);
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}
