#include "ingest/csv/header_guess.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ingest/csv/cell.h"
#include "ingest/csv/first_row.h"

#define TAKEN_AS_HEADER "was taken as the header; if it is data, add header=false"

enum {
    QUOTED_BYTES = 60
};

static bool read_line(struct import *import, struct text_position at, struct delimited *reader,
                      char delimiter, struct cell *line)
{
    delimited_open(reader, &import->text, at, delimiter, false);
    bool ok = cursor_fill(&reader->cursor, import->error);
    *line = delimited_peek_line(reader);
    return ok;
}

/* Warns of a doubt about a line, which it quotes the start of. */
static bool doubt_line(struct import *import, struct text_position at, const char *doubt)
{
    struct delimited reader;
    struct cell line;
    bool ok = read_line(import, at, &reader, DELIMITER_NONE, &line);
    if (ok)
        import_warn(import, "line %" PRIu64 ", \"%.*s%s\", %s", at.line,
                    (int)MIN(line.length, QUOTED_BYTES), line.text,
                    line.length > QUOTED_BYTES ? "..." : "", doubt);
    delimited_close(&reader);
    return ok;
}

/* Reads the rest of the line, to see if it has a number. */
static bool has_number(struct delimited *reader)
{
    struct cell cell = {0};
    struct error ignored;
    while (!cell.ends_row && delimited_read_cell(reader, &cell, &ignored)) {
        if (cell_is_number(&cell) || cell_is_hex_code(&cell))
            return true;
    }
    return false;
}

/* numpy.savetxt writes its header as a comment: "# x,y". */
static bool try_commented_header(struct import *import, struct text_position comment,
                                 struct csv_layout *layout)
{
    struct delimited reader;
    struct cell line;
    bool ok = read_line(import, comment, &reader, layout->delimiter, &line);
    if (ok && line.length > 2 && line.text[1] == ' ') {
        reader.cursor.at = line.text + 2;
        struct cell names = cell_trim(delimited_peek_line(&reader));
        bool is_prose = layout->width == 1 && memchr(names.text, ' ', names.length);
        if (!is_prose && delimited_count_cells(&reader) == layout->width) {
            layout->has_header = true;
            layout->start = delimited_position(&reader);
        }
    }
    if (layout->has_header && has_number(&reader))
        ok = doubt_line(import, comment,
                        "was taken as the header; if it is data, add "
                        "comments=false, and if it is a comment, header=false");
    delimited_close(&reader);
    return ok;
}

/* It may be a row whose numbers are all missing, or one more text in a mixed column. */
static bool header_may_be_data(const struct sample_table *table)
{
    const struct csv_sample *sample = table->sample;
    const struct sample_row *header = &sample->rows[table->start];
    if (header->markers > 0)
        return true;
    if (table->width == 1 && !sample_is_numeric(sample, table->data))
        return true;
    uint32_t most_numbers = 0;
    for (size_t i = table->data; i < sample->count; i++)
        most_numbers = MAX(most_numbers, sample->rows[i].numbers);
    return header->filled + most_numbers <= sample_extent(sample, table->start);
}

/* The first row has no numbers, and the rows below it have. */
static bool take_header(struct import *import, const struct sample_table *table,
                        struct csv_layout *layout)
{
    enum first_row_verdict verdict;
    layout->has_header = true;
    if (!first_row_judge(import, layout, true, &verdict))
        return false;
    if (verdict == FIRST_ROW_PLAIN && !header_may_be_data(table))
        return true;
    return doubt_line(import, layout->start, TAKEN_AS_HEADER);
}

/* With no numbers anywhere, nothing tells a header from data. */
static bool guess_text_header(struct import *import, const struct sample_table *table,
                              struct csv_layout *layout)
{
    const struct sample_row *first = &table->sample->rows[table->start], *second = first + 1;
    layout->has_header = layout->width > 1;
    import_warn(import, "all is text, so line %" PRIu64 " was taken as %s; if not, add header=%s",
                first->position.line, layout->has_header ? "the header" : "data",
                layout->has_header ? "false" : "true");
    /* A cell that spans columns is saved as its text and then gaps, or as the same text again. */
    bool spans_columns = first->has_gap || first->has_twins;
    if (!spans_columns || table->start + 2 >= table->sample->count || second->has_twins ||
        second->filled < first->filled + first->has_gap)
        return true;
    char doubt[128];
    snprintf(doubt, sizeof doubt,
             "was read as data; if it is the second row of the header, add skip=%" PRIu64,
             second->position.line - 1);
    return doubt_line(import, second->position, doubt);
}

/* The first row has numbers. */
static bool guess_numeric_header(struct import *import, const struct sample_table *table,
                                 struct csv_layout *layout)
{
    struct text_position comment = table->sample->last_comment;
    bool below_comment =
        table->start == 0 && comment.line && comment.line + 1 == layout->start.line;
    if (below_comment && !layout->one_line && layout->comments == CHOICE_OPEN) {
        if (!try_commented_header(import, comment, layout))
            return false;
        if (layout->has_header)
            return true;
    }
    enum first_row_verdict verdict;
    if (!first_row_judge(import, layout, false, &verdict))
        return false;
    layout->has_header = verdict == FIRST_ROW_LABELS || verdict == FIRST_ROW_PANDAS;
    if (verdict == FIRST_ROW_LABELS)
        return doubt_line(import, layout->start, TAKEN_AS_HEADER);
    if (verdict == FIRST_ROW_DOUBTFUL)
        return doubt_line(import, layout->start,
                          "was read as data, but is unlike the rows below; if it is the header, "
                          "add header=true");
    return true;
}

static bool judge_first_row(struct import *import, const struct sample_table *table,
                            struct csv_layout *layout)
{
    const struct csv_sample *sample = table->sample;
    const struct sample_row *first = &sample->rows[table->start];
    if (sample_is_header(sample, table->start))
        return take_header(import, table, layout);
    if (!sample_has_numbers(sample, table->start) && first->markers < first->filled)
        return guess_text_header(import, table, layout);
    return guess_numeric_header(import, table, layout);
}

static bool take_row_names(struct import *import, const struct sample_table *table,
                           struct csv_layout *layout)
{
    layout->has_header = layout->has_row_names = true;
    if (table->sample->rows[1].starts_quoted)
        return true;
    return doubt_line(import, layout->start,
                      "has a name too few, so the first column was taken to name the rows; if "
                      "another name is missing, add it to the file");
}

/* A commented header is repeated with its #, so `at` is where its line starts. */
static bool remember_header(struct import *import, struct text_position at, size_t names,
                            struct csv_layout *layout)
{
    struct delimited reader;
    struct cell line;
    bool ok = read_line(import, at, &reader, layout->delimiter, &line);
    bool has_letter = false, in_quotes = false;
    for (size_t i = 0, length = 0; i < line.length; i++) {
        unsigned char byte = (unsigned char)line.text[i];
        has_letter |= isalpha(byte) || !isascii(byte);
        in_quotes ^= layout->quotes && byte == '"';
        if (byte != '"' && byte != ' ' && length < HEADER_KEY_BYTES)
            layout->header_key[length++] = (char)byte;
    }
    /* A lone word, or a row of numbers, may be data too; and only a whole header can be dropped. */
    layout->drops_repeats = has_letter && names > 1 && !in_quotes;
    delimited_close(&reader);
    return ok;
}

bool header_guess(struct import *import, const struct sample_table *table,
                  struct csv_layout *layout)
{
    const struct csv_sample *sample = table->sample;
    if (table->has_row_names) {
        if (!take_row_names(import, table, layout))
            return false;
    } else if (import->options.header == CHOICE_OPEN) {
        if (!judge_first_row(import, table, layout))
            return false;
    }
    if (!layout->has_header)
        return true;
    if (layout->start.line == sample->last_comment.line)
        return remember_header(import, sample->last_comment, layout->width, layout);
    return remember_header(import, layout->start, sample->rows[table->start].filled, layout);
}
