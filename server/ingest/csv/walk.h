/*
 * A walk over the cells of a table's rows. It passes over empty rows, comments and repeated
 * headers, and refuses a ragged row. The cells of a table that is one line come as the rows of a
 * single column.
 *
 *     walk_open(&walk, ...);
 *     while (walk_next(&walk))
 *         use(walk.column, &walk.cell, walk.line);
 *     ok = walk_close(&walk);
 */
#pragma once

#include "codecs/plain_rows.h"
#include "ingest/csv/layout.h"

/* The rows that start at `from`, which is between rows, and no later than the offset `until`. */
struct text_stretch {
    const struct spool *text;
    const struct csv_layout *layout;
    struct text_position from;
    uint64_t until;
};

/* What a walk met, besides cells. */
struct walk_notes {
    uint64_t rows, first_row_line;
    uint64_t empty_rows, empty_above_first, empty_above_last;
    uint64_t comments, first_comment_line;
    uint64_t repeats, first_repeat_line;       /* of the header */
    uint64_t tall_cells;                       /* that hold a line end */
    uint64_t swallowers, first_swallower_line; /* those that seem to hold whole rows */
    uint64_t total_line;                       /* of the last row, if it calls itself a total */
};

struct csv_walk {
    /* The current cell, and the line on which its row starts. */
    struct cell cell;
    size_t column;
    uint64_t line;
    struct walk_notes notes;

    struct text_stretch stretch;
    struct delimited reader;
    size_t last_column;
    uint64_t plain_reach; /* how many bytes to search for plain rows */
    unsigned plain_tries; /* since some were last found */
    bool odd_starts[256]; /* the bytes that can begin a comment or the header */
    struct error *error;
    bool failed;
};

void walk_open(struct csv_walk *walk, const struct text_stretch *stretch, struct error *error);
/* False if the walk ended with an error. */
bool walk_close(struct csv_walk *walk);

/* Adds the notes of a closed walk that went on from there, and counted so many lines too few. */
void walk_add_notes(struct walk_notes *notes, const struct walk_notes *next, uint64_t lines);

static inline bool walk_is_between_rows(const struct csv_walk *walk)
{
    return walk->cell.ends_row && walk->column == walk->last_column;
}

/* Between rows, takes many at once if they are plain. If it takes none, call walk_next. */
bool walk_next_plain_rows(struct csv_walk *walk, struct plain_rows *rows);

/* For walk_next. */
bool walk_next_row(struct csv_walk *walk);
void walk_note_tall_cell(struct csv_walk *walk);

static inline bool walk_read_cell(struct csv_walk *walk)
{
    walk->failed = !delimited_read_cell(&walk->reader, &walk->cell, walk->error);
    if (!walk->failed && walk->cell.quoted && walk->cell.has_line_end)
        walk_note_tall_cell(walk);
    return !walk->failed;
}

/* False at the end, or after an error. */
static inline bool walk_next(struct csv_walk *walk)
{
    if (walk->cell.ends_row || walk->column == walk->last_column)
        return walk_next_row(walk);
    walk->column++;
    return walk_read_cell(walk);
}

/* Fails, for a table with more than IMPORT_MAX_COLUMNS. */
bool walk_refuse_wide(struct error *error);
