/*
 * Splits many rows of delimited text at once, where they need none of delimited.c's care: each is
 * one line, with the expected number of cells, and starts with some content. Its only quotes
 * are those around a whole cell.
 */
#pragma once

#include "codecs/delimited.h"

enum {
    PLAIN_CELLS = 2048,
    PLAIN_SLACK = 32, /* so many bytes after each cell can be read */
};

struct plain_rows {
    const char *text;
    uint64_t first_line;
    size_t count, width;
    bool has_quotes; /* a span that starts with one is of a quoted cell */
    struct plain_span {
        uint32_t start, end;
    } cells[PLAIN_CELLS];
};

/*
 * Finds such rows at the reader, which is between rows, within so many bytes. There may be none.
 * The reader stays where it is.
 */
void plain_rows_find(struct plain_rows *rows, const struct delimited *reader, size_t width,
                     uint64_t bytes);
/* Moves the reader past the rows. Their count may have been lowered, though not to 0. */
void plain_rows_pass(const struct plain_rows *rows, struct delimited *reader);

static inline const char *plain_rows_line(const struct plain_rows *rows, size_t row)
{
    return rows->text + rows->cells[row * rows->width].start;
}

static inline bool plain_is_blank(char byte)
{
    return (unsigned char)byte <= ' ' && (byte == ' ' || byte == '\t');
}

static inline struct cell plain_cell(const struct plain_rows *rows, struct plain_span span)
{
    const char *start = rows->text + span.start, *end = rows->text + span.end;
    if (rows->has_quotes && *start == '"')
        return (struct cell){
            .text = start + 1, .length = span.end - span.start - 2, .quoted = true};
    while (plain_is_blank(*start) && start < end)
        start++;
    while (plain_is_blank(end[-1]) && start < end)
        end--;
    return (struct cell){.text = start, .length = (size_t)(end - start)};
}
