/*
 * A growing string of bytes. Start from {0}. A failed allocation sets `failed` and makes later
 * appends do nothing, so a writer checks once, at the end. `data` always ends in a NUL that
 * `length` does not count, unless it is still NULL.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

struct bytes {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

/* Makes room for `extra` more bytes and returns where they go, or NULL. `length` stays. */
char *bytes_reserve(struct bytes *bytes, size_t extra);
/* Sets `length`, within what has been reserved. */
void bytes_resize(struct bytes *bytes, size_t length);

void bytes_append(struct bytes *bytes, const void *data, size_t length);
void bytes_puts(struct bytes *bytes, const char *text);
void bytes_putc(struct bytes *bytes, char byte);
void bytes_printf(struct bytes *bytes, const char *format, ...) PRINTF_LIKE(2);
void bytes_vprintf(struct bytes *bytes, const char *format, va_list arguments);

/* False, with an out-of-memory error, if any append failed. */
bool bytes_check(const struct bytes *bytes, struct error *error);
void bytes_free(struct bytes *bytes);
