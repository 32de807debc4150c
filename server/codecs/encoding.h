/* Turns text into UTF-8, with iconv. */
#pragma once

#include "column/spool.h"

struct encoding {
    char name[64]; /* one of iconv's, in lower case; empty while it is unknown */
};

/* False if iconv does not know the name. "auto" leaves the encoding unknown. */
bool encoding_parse(const char *name, struct encoding *encoding);

/*
 * Settles an unknown encoding if a file's first bytes have a byte order mark, or the zeros of
 * UTF-16. Returns how many of them to leave out of the text.
 */
size_t encoding_detect(const char *head, size_t length, struct encoding *encoding);

/* Refuses at once a file whose first bytes show that encoding_convert would. */
bool encoding_check_head(const char *head, size_t length, const struct encoding *encoding,
                         struct error *error);

/* Whether the text is well-formed UTF-8 without NULs. */
bool encoding_is_sound(const char *text, size_t length);

/*
 * Makes the spool well-formed UTF-8 without NULs, or fails. An unknown encoding becomes UTF-8 if
 * the text is that, and falls back on Windows-1252 if it is not; a mixture of the two is refused.
 */
bool encoding_convert(struct spool *text, struct encoding *encoding, bool *fell_back,
                      struct error *error);
