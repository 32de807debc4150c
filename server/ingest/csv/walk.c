#include "ingest/csv/walk.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ingest/csv/comment.h"
#include "ingest/csv/header.h"

/* Where no rows are plain, looking for them should cost little. */
enum {
    EAGER_TRIES = 4,
    LATER_TRIES_EVERY = 16,
};

void walk_open(struct csv_walk *walk, const struct text_stretch *stretch, struct error *error)
{
    const struct csv_layout *layout = stretch->layout;
    size_t last_column = layout_columns(layout) - 1;
    /* As if a whole row had just been read. */
    *walk = (struct csv_walk){.cell.ends_row = true,
                              .column = last_column,
                              .stretch = *stretch,
                              .last_column = last_column,
                              .plain_reach = CURSOR_LOOKAHEAD,
                              .error = error};
    for (const char *start = " \t\"#"; *start; start++)
        walk->odd_starts[(unsigned char)*start] = true;
    walk->odd_starts[(unsigned char)layout->header_key[0]] = true;
    delimited_open(&walk->reader, stretch->text, stretch->from, layout->delimiter, layout->quotes);
    if (layout->keeps_empty_rows && last_column > 0)
        walk->reader.kept_empty_cells = last_column + 1;
}

bool walk_close(struct csv_walk *walk)
{
    walk->notes.empty_rows = walk->reader.empty_rows;
    delimited_close(&walk->reader);
    return !walk->failed;
}

static void add_sightings(uint64_t *count, uint64_t *first_line, uint64_t more, uint64_t line)
{
    if (*count == 0 && more > 0)
        *first_line = line;
    *count += more;
}

void walk_add_notes(struct walk_notes *notes, const struct walk_notes *next, uint64_t lines)
{
    if (notes->rows == 0)
        notes->empty_above_first = notes->empty_above_last =
            notes->empty_rows + next->empty_above_first;
    if (next->rows > 0) {
        notes->empty_above_last = notes->empty_rows + next->empty_above_last;
        notes->total_line = next->total_line ? next->total_line + lines : 0;
    }
    notes->empty_rows += next->empty_rows;
    notes->tall_cells += next->tall_cells;
    add_sightings(&notes->rows, &notes->first_row_line, next->rows, next->first_row_line + lines);
    add_sightings(&notes->comments, &notes->first_comment_line, next->comments,
                  next->first_comment_line + lines);
    add_sightings(&notes->repeats, &notes->first_repeat_line, next->repeats,
                  next->first_repeat_line + lines);
    add_sightings(&notes->swallowers, &notes->first_swallower_line, next->swallowers,
                  next->first_swallower_line + lines);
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

/*
 * Notes the line at the reader if it is a comment or the header, and says whether to leave it out.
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

/* They start at the reader, and take a line each up to the last. */
static void note_rows(struct csv_walk *walk, size_t count, const char *last)
{
    const struct delimited *reader = &walk->reader;
    struct walk_notes *notes = &walk->notes;
    if (notes->rows == 0) {
        notes->first_row_line = reader->line;
        notes->empty_above_first = reader->empty_rows;
    }
    notes->rows += count;
    notes->empty_above_last = reader->empty_rows;
    notes->total_line = starts_with_total(last) ? reader->line + count - 1 : 0;
}

static inline bool may_be_left_out(const struct csv_layout *layout, const char *line)
{
    bool may_repeat = *line == layout->header_key[0] || *line == '"';
    return *line == '#' || (may_repeat && header_is_repeated(layout, line));
}

bool walk_next_plain_rows(struct csv_walk *walk, struct plain_rows *rows)
{
    const struct csv_layout *layout = walk->stretch.layout;
    uint64_t offset = cursor_offset(&walk->reader.cursor), until = walk->stretch.until;
    if (layout->one_line || offset >= until || may_be_left_out(layout, walk->reader.cursor.at))
        return false;
    if (++walk->plain_tries > EAGER_TRIES && walk->plain_tries % LATER_TRIES_EVERY != 0)
        return false;
    /* A search that is cut short is wasted, so the next looks no further than twice as far. */
    plain_rows_find(rows, &walk->reader, layout->width, MIN(until - offset, walk->plain_reach));
    size_t count = 0;
    while (count < rows->count && !may_be_left_out(layout, plain_rows_line(rows, count)))
        count++;
    if (count == 0)
        return false;
    walk->plain_reach = count < rows->count
                            ? (uint64_t)(plain_rows_line(rows, count) - rows->text) * 2 + 128
                            : MIN(2 * walk->plain_reach, CURSOR_LOOKAHEAD);
    walk->plain_tries = 0;
    rows->count = count;
    note_rows(walk, count, plain_rows_line(rows, count - 1));
    plain_rows_pass(rows, &walk->reader);
    return true;
}

/* Reads the first cell of the next row, if there is one. */
static inline bool begin_row(struct csv_walk *walk, bool *found)
{
    if (!find_row(walk, found))
        return false;
    if (!*found)
        return true;
    note_rows(walk, 1, walk->reader.cursor.at);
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
