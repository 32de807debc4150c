#include "ingest/csv/layout.h"

#include <inttypes.h>
#include <string.h>

#include "ingest/csv/delimiter.h"
#include "ingest/csv/header_guess.h"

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
    struct sample_table table = title_find_table(&sample, options);
    layout->width = table.width;
    layout->start = sample.rows[table.start].position;
    layout->has_header = options->header == CHOICE_YES;
    layout->one_line = table.one_line && !layout->has_header;
    if (!header_guess(import, &table, layout))
        return false;

    layout->skipped_lines = layout->start.line - 1;
    if (!delimiter_given)
        delimiter_doubt(import, &table, layout->has_header);
    warn_of_skipped_lines(import, &table, layout, top);
    return true;
}
