/*
 * A table read as a spreadsheet's cells, which hold balls. Its columns may be of any type, since
 * one FREE or one blank changes the type of a whole column.
 */
#pragma once

#include "engine/job.h"

enum {
    SHEET_MOST_COLUMNS = 28,
    SHEET_SHOWN_SIZE = 64,

    /* What a cell holds, if not a number from 1 to 254. */
    CELL_BLANK = 0,
    CELL_OTHER = 255
};

struct sheet_column {
    struct input *input;
    const void *elements; /* of the block's rows; in a 2-D array, of all its columns */
    uint32_t offset, step;
    struct dictionary words;
    const uint8_t *validity; /* if some values are missing; by row of the whole sheet */
    uint64_t first_row;
    bool is_turned;
};

struct sheet {
    uint64_t width, rows;
    struct sheet_column columns[SHEET_MOST_COLUMNS];
    uint64_t first_row; /* of the block that has been read */
};

/* For `check`: lets the table have missing values, which are blanks. */
void sheet_allow_blanks(struct job *job, const char *field);
/* Finds the columns, of which a 2-D array has several. A sheet that is too wide cannot be read. */
void sheet_open(struct sheet *sheet, const struct job *job, const char *field);
/*
 * Takes a sheet of one short column as one row instead, which is how a file of one line is stored.
 */
void sheet_turn_lone_column(struct sheet *sheet);
/* For `plan`: whether it can quickly read the whole sheet as one block, and doing so. */
bool sheet_is_at_hand(const struct sheet *sheet);
bool sheet_inspect(struct sheet *sheet, struct error *error);
bool sheet_read_block(struct run *run, struct sheet *sheet, uint64_t first, uint64_t count);

/* In these two, rows count from the start of the block. */
void sheet_get_cells(const struct sheet *sheet, uint64_t first, size_t count,
                     uint8_t cells[][SHEET_MOST_COLUMNS]);
void sheet_show_cell(const struct sheet_column *column, uint64_t row, char shown[SHEET_SHOWN_SIZE]);

/* Fills an output with a column; if that is NULL or all missing, with the rows' numbers. */
bool sheet_output(struct run *run, const struct sheet *sheet, const struct sheet_column *column,
                  struct job *job, const char *output);
