#include "ingest/csv/walk.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ingest/csv/comment.h"
#include "ingest/csv/header.h"

void walk_open(struct csv_walk *walk, const struct text_stretch *stretch, struct error *error)
{
    const struct csv_layout *layout = stretch->layout;
    size_t last_column = layout_columns(layout) - 1;
    /* As if a whole row had just been read. */
    *walk = (struct csv_walk){.cell.ends_row = true,
                              .column = last_column,
                              .stretch = *stretch,
                              .last_column = last_column,
                              .error = error};
    for (const char *start = " \t\"#TtGg"; *start; start++)
        walk->odd_starts[(unsigned char)*start] = true;
    walk->odd_starts[(unsigned char)layout->header_key[0]] = true;
    delimited_open(&walk->reader, stretch->text, stretch->from, layout->delimiter, layout->quotes);
    if (layout->keeps_empty_rows && last_column > 0)
        walk->reader.kept_empty_cells = last_column + 1;
}

bool walk_close(struct csv_walk *walk)
{
    delimited_close(&walk->reader);
    return !walk->failed;
}

bool walk_refuse_wide(struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "a table has at most %d columns; leave out those that you do not need, or "
                     "send one list of numbers on one line, or one number to a line",
                     IMPORT_MAX_COLUMNS);
}

static bool refuse_ragged(struct csv_walk *walk)
{
    const struct csv_layout *layout = walk->stretch.layout;
    size_t cells = walk->column + 1;
    for (; !walk->cell.ends_row; cells++) {
        if (!delimited_read_cell(&walk->reader, &walk->cell, walk->error))
            return false;
    }
    const char *delimiter = options_delimiter_name(layout->delimiter);
    return error_at(walk->error, ERROR_BAD_FILE, "delimiter",
                    "line %" PRIu64 " has %zu cell%s, but the table that starts on line %" PRIu64
                    " has %zu (delimiter: %s); mend the line or quote its cells. If the guess is "
                    "at fault, add ?delimiter= (none for a single column), %s or ?skip= with the "
                    "number of lines above the table",
                    walk->line, cells, cells == 1 ? "" : "s", layout->start.line, layout->width,
                    delimiter ? delimiter : "as given",
                    layout->delimiter == ',' ? "?decimal=comma," : "?quotes=false,");
}

static inline bool is_past_stretch(const struct csv_walk *walk)
{
    uint64_t until = walk->stretch.until;
    return until < UINT64_MAX && cursor_offset(&walk->reader.cursor) > until;
}

/* Notes the line at the reader if it is a comment or the header, and says whether to leave it out.
 */
static bool is_left_out(struct csv_walk *walk)
{
    const struct csv_layout *layout = walk->stretch.layout;
    struct walk_notes *notes = &walk->notes;
    bool is_repeat = header_is_repeated(layout, walk->reader.cursor.at);
    bool is_dropped = is_repeat && layout->drops_repeats;
    if (!is_dropped && comment_is_next(&walk->reader, layout->comments, walk->last_column + 1)) {
        if (notes->comments++ == 0)
            notes->first_comment_line = walk->reader.line;
        return true;
    }
    if (is_repeat && notes->repeats++ == 0)
        notes->first_repeat_line = walk->reader.line;
    return is_dropped;
}

static inline bool may_be_odd(const struct csv_walk *walk)
{
    return walk->odd_starts[(unsigned char)*walk->reader.cursor.at];
}

static inline bool find_row(struct csv_walk *walk, bool *found)
{
    for (;;) {
        if (!delimited_find_row(&walk->reader, found, walk->error))
            return false;
        if (is_past_stretch(walk))
            *found = false;
        if (!*found || !may_be_odd(walk) || !is_left_out(walk))
            return true;
        if (!delimited_skip_line(&walk->reader, walk->error))
            return false;
    }
}

/*
 * Two lone quotes in a column, such as ditto marks, make one cell of all that lies between them.
 * Each of that cell's lines then has just the delimiters that complete a row.
 */
static bool holds_rows(const struct csv_walk *walk)
{
    const struct cell *cell = &walk->cell;
    char delimiter = walk->stretch.layout->delimiter;
    if (walk->last_column == 0)
        return cell->text[0] == '\n' || cell->text[0] == '\r';
    size_t column = walk->column;
    for (const char *at = cell->text, *end = at + cell->length; at < end; at++) {
        if (*at == '\n' || *at == '\r') {
            bool is_empty_line = at > cell->text && (at[-1] == '\n' || at[-1] == '\r');
            if (column != walk->last_column && !is_empty_line)
                return false;
            column = 0;
        } else if (*at == delimiter) {
            bool is_prose = delimiter == ',' && at + 1 < end && at[1] == ' ';
            column += !is_prose;
        }
    }
    return column == walk->column;
}

void walk_note_tall_cell(struct csv_walk *walk)
{
    walk->notes.tall_cells++;
    if (holds_rows(walk) && walk->notes.swallowers++ == 0)
        walk->notes.first_swallower_line = walk->line;
}

static bool starts_with_total(const char *line)
{
    line += *line == '"';
    if ((*line | ' ') == 'g' && strncasecmp(line, "grand ", 6) == 0)
        line += 6;
    return (*line | ' ') == 't' && strncasecmp(line, "total", 5) == 0 && !isalpha(line[5] & 0xFF);
}

static void note_row(struct csv_walk *walk)
{
    const struct delimited *reader = &walk->reader;
    struct walk_notes *notes = &walk->notes;
    if (notes->rows++ == 0) {
        notes->first_row_line = reader->line;
        walk->leading_empty_rows = reader->empty_rows;
    }
    notes->inner_empty_rows = reader->empty_rows - walk->leading_empty_rows;
    notes->total_line = may_be_odd(walk) && starts_with_total(reader->cursor.at) ? reader->line : 0;
}

/* Reads the first cell of the next row, if there is one. */
static inline bool begin_row(struct csv_walk *walk, bool *found)
{
    if (!find_row(walk, found))
        return false;
    if (!*found)
        return true;
    note_row(walk);
    walk->column = 0;
    walk->line = walk->reader.line;
    return walk_read_cell(walk);
}

static bool next_in_table(struct csv_walk *walk, bool *found)
{
    if (!walk->cell.ends_row || walk->column != walk->last_column)
        return refuse_ragged(walk);
    return begin_row(walk, found);
}

static bool next_in_line(struct csv_walk *walk, bool *found)
{
    if (walk->notes.rows == 0)
        return begin_row(walk, found);
    if (!walk->cell.ends_row) {
        if (is_past_stretch(walk))
            return true;
        if (!delimited_read_cell(&walk->reader, &walk->cell, walk->error))
            return false;
        bool follows_last_delimiter = walk->cell.ends_row && walk->cell.length == 0;
        *found = !follows_last_delimiter;
        if (*found)
            return true;
    }
    /* A sample stops at an overlong row, so a second one shows only now. */
    if (!find_row(walk, found))
        return false;
    return *found ? walk_refuse_wide(walk->error) : true;
}

bool walk_next_row(struct csv_walk *walk)
{
    bool found = false;
    if (walk->stretch.layout->one_line)
        walk->failed = !next_in_line(walk, &found);
    else
        walk->failed = !next_in_table(walk, &found);
    return found && !walk->failed;
}
