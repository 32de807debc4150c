/* Turns text into UTF-8 from the encodings that people's programs save it in. */
#pragma once

#include "column/spool.h"

enum encoding {
    ENCODING_UNKNOWN,
    ENCODING_UTF8,
    ENCODING_UTF16LE,
    ENCODING_UTF16BE,
    ENCODING_UTF32LE,
    ENCODING_UTF32BE,
    ENCODING_WINDOWS_1252,
    ENCODING_COUNT
};

extern const char *const encoding_names[ENCODING_COUNT];

/* Writes a code point as UTF-8, and returns the end. */
char *encoding_put_utf8(char *out, uint32_t point);

/* What a file's first bytes show: its byte order mark, or else the zeros of UTF-16. */
enum encoding encoding_detect(const char *head, size_t length, size_t *mark_length);

/*
 * Makes the spool well-formed UTF-8 without NULs, or fails. An unknown `encoding` becomes UTF-8 if
 * the text is that, and Windows-1252 if it is not; a mixture of the two is refused.
 */
bool encoding_convert(struct spool *text, enum encoding *encoding, struct error *error);
