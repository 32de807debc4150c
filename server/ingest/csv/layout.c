#include "ingest/csv/layout.h"

#include <inttypes.h>
#include <string.h>

#include "ingest/csv/cell.h"
#include "ingest/csv/delimiter.h"

/* Excel's "sep=;" line names the delimiter. NUL for any other line. */
static char named_delimiter(struct cell line)
{
    if (line.length != 5 || strncmp(line.text, "sep=", 4) != 0 || !strchr(",;|\t :", line.text[4]))
        return '\0';
    return line.text[4];
}

static bool pass_preamble(struct import *import, struct delimited *reader, char *delimiter)
{
    uint64_t size = spool_size(&import->text);
    while (reader->line <= import->options.skip && delimited_position(reader).offset < size) {
        if (!delimited_skip_line(reader, import->error))
            return false;
    }
    if (!cursor_fill(&reader->cursor, import->error))
        return false;
    char named = named_delimiter(delimited_peek_line(reader));
    if (!named)
        return true;
    if (!*delimiter)
        *delimiter = named;
    return delimited_skip_line(reader, import->error);
}

/* Starts the layout below the lines that the user skips, and any that names the delimiter. */
static bool find_top(struct import *import, struct csv_layout *layout)
{
    struct delimited reader;
    delimited_open(&reader, &import->text, (struct text_position){.line = 1}, DELIMITER_NONE,
                   false);
    bool ok = pass_preamble(import, &reader, &layout->delimiter);
    layout->start = delimited_position(&reader);
    delimited_close(&reader);
    return ok;
}

/* numpy.savetxt writes its header as a comment: "# x,y". */
static bool try_commented_header(struct import *import, struct text_position comment,
                                 struct csv_layout *layout)
{
    struct delimited reader;
    delimited_open(&reader, &import->text, comment, layout->delimiter, false);
    bool ok = cursor_fill(&reader.cursor, import->error);
    struct cell line = delimited_peek_line(&reader);
    if (ok && line.length > 2 && line.text[1] == ' ') {
        reader.cursor.at = line.text + 2;
        struct cell names = cell_trim(delimited_peek_line(&reader));
        bool is_prose = layout->width == 1 && memchr(names.text, ' ', names.length);
        if (!is_prose && delimited_count_cells(&reader) == layout->width) {
            layout->has_header = true;
            layout->start = delimited_position(&reader);
        }
    }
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

static bool guess_header(struct import *import, const struct sample_table *table,
                         struct csv_layout *layout)
{
    const struct csv_sample *sample = table->sample;
    const struct sample_row *first = &sample->rows[table->start];
    uint64_t line = first->position.line;
    if (sample_is_header(sample, table->start)) {
        layout->has_header = true;
        if (header_may_be_data(table))
            import_warn(import,
                        "line %" PRIu64 " was taken as the header; if it is data, add header=false",
                        line);
        return true;
    }
    if (!sample_has_numbers(sample, table->start) && first->markers < first->filled) {
        layout->has_header = layout->width > 1;
        import_warn(
            import, "all is text, so line %" PRIu64 " was taken as %s; if not, add header=%s", line,
            layout->has_header ? "the header" : "data", layout->has_header ? "false" : "true");
        return true;
    }
    bool below_comment = table->start == 0 && line > 1 && sample->last_comment.line == line - 1;
    if (below_comment && !layout->one_line && layout->comments == CHOICE_OPEN)
        return try_commented_header(import, sample->last_comment, layout);
    return true;
}

static void warn_of_skipped_lines(struct import *import, const struct sample_table *table,
                                  const struct csv_layout *layout, struct text_position top)
{
    bool has_title = table->start > 0;
    bool has_comments = table->sample->last_comment.line && layout->comments == CHOICE_OPEN &&
                        layout->start.line > top.line;
    if (has_title || has_comments)
        import_warn(import,
                    "the table was taken to start on line %" PRIu64 ", below %s; to read from the "
                    "top, add %s",
                    layout->start.line, has_title ? "a title" : "comments",
                    has_title ? "skip=0" : "comments=false");
}

bool layout_guess(struct import *import, struct csv_layout *layout)
{
    const struct import_options *options = &import->options;
    *layout = (struct csv_layout){.delimiter = options->delimiter,
                                  .quotes = options->quotes != CHOICE_NO,
                                  .comments = options->comments,
                                  .width = 1};
    if (!find_top(import, layout))
        return false;
    struct text_position top = layout->start;
    bool delimiter_given = layout->delimiter;
    if (!delimiter_given && !delimiter_guess(import, top, &layout->delimiter))
        return false;

    struct csv_sample sample;
    if (!sample_take(&sample, import, top, layout->delimiter))
        return false;
    if (sample.count == 0)
        return true;
    struct sample_table table = title_find_table(&sample, !options->has_skip);
    layout->width = table.width;
    layout->start = sample.rows[table.start].position;
    layout->has_header = options->header == CHOICE_YES;
    layout->one_line = table.one_line && !layout->has_header;
    if (options->header == CHOICE_OPEN && !guess_header(import, &table, layout))
        return false;

    layout->skipped_lines = layout->start.line - 1;
    if (!delimiter_given)
        delimiter_doubt(import, &table, layout->has_header);
    warn_of_skipped_lines(import, &table, layout, top);
    return true;
}
