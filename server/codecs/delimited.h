/*
 * Splits UTF-8 text into rows and cells. Lines end in LF, CRLF or CR. Spaces around a cell are
 * dropped. A cell in double quotes may hold anything, with its own quotes doubled. Rows may be of
 * any length; a cell may be CURSOR_LOOKAHEAD long.
 */
#pragma once

#include "column/spool.h"

#define DELIMITER_NONE '\n'
#define DELIMITER_SPACES ' ' /* any run of spaces and tabs */

struct text_position {
    uint64_t offset;
    uint64_t line; /* from 1 */
};

struct delimited {
    struct cursor cursor;
    uint64_t line;
    uint64_t empty_rows;     /* passed over so far */
    size_t kept_empty_cells; /* if not 0, a row of just so many empty cells is not passed over */
    char delimiter;
    bool quotes;
    uint8_t classes[256];
    struct bytes unquoted;
};

/* Valid until the reader's next call. */
struct cell {
    const char *text;
    size_t length;
    bool quoted;
    bool has_line_end; /* set only if it is quoted */
    bool ends_row;
};

void delimited_open(struct delimited *reader, const struct spool *text, struct text_position from,
                    char delimiter, bool quotes);
void delimited_close(struct delimited *reader);
struct text_position delimited_position(const struct delimited *reader);

/*
 * Passes over empty rows, to the start of the next one that has content, if there is one. Files
 * that were joined have byte order marks at the start of a row, and those are passed over too.
 */
bool delimited_find_row(struct delimited *reader, bool *found, struct error *error);
bool delimited_read_cell(struct delimited *reader, struct cell *cell, struct error *error);

/* The next byte that is not blank. */
char delimited_peek_byte(const struct delimited *reader);
/* The rest of the current line, as far as it can be seen. */
struct cell delimited_peek_line(const struct delimited *reader);
/* How many cells that line seems to have, without reading it. */
size_t delimited_count_cells(const struct delimited *reader);
bool delimited_skip_line(struct delimited *reader, struct error *error);
