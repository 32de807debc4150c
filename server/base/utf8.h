/* Checking UTF-8, which libunistring does, and showing any bytes as text. */
#pragma once

#include "base/bytes.h"

/* The length of the well-formed character at the start of `text`, or 0. `length` is not 0. */
size_t utf8_character(const char *text, size_t length);
bool utf8_valid(const char *text, size_t length);

/*
 * Appends text with control characters written as JSON writes them, and U+FFFD for each
 * malformed byte. With `quoted`, quotes and backslashes are escaped too.
 */
void utf8_escape(struct bytes *out, const char *text, size_t length, bool quoted);
