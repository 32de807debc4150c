/*
 * Reads delimited text into columns. Types are guessed from the first rows, and the whole file is
 * then read on that bet, while every cell is tallied. A column whose guess proves wrong is read
 * once more, so the outcome depends on all the rows and most files are parsed only once.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "column/column_writer.h"
#include "ingest/header.h"
#include "ingest/layout.h"
#include "ingest/sample.h"
#include "ingest/tally.h"

#define TRIAL_BYTES (64 * KIB)

enum pass {
    PASS_TRIAL,  /* tallies the first rows */
    PASS_FULL,   /* tallies every row, and writes each column for as long as its guess holds */
    PASS_REPAIR, /* writes the other columns */
};

struct field {
    enum dtype given; /* DTYPE_COUNT if the type is to be guessed */
    struct guess guess;
    struct tally tally;
    struct column_writer *writer;
    bool written;
    bool has_content;
};

struct table {
    struct upload *upload;
    struct error *error;
    const struct spool *text;
    struct layout layout;
    struct text_position data;
    size_t count, named; /* all the columns, and those up to the last that has a name */
    struct field *fields;
    struct mark_evidence evidence;

    /* Of the current pass. */
    enum pass pass;
    struct delimited reader;
    uint64_t rows, inner_empty_rows, comments, first_comment;
    uint64_t total_line; /* of the latest row, if it calls itself a total */
};

static bool refuse_cell(const struct table *table, size_t index, const struct cell *cell,
                        uint64_t line)
{
    const char *name = table->upload->ingested->names[index];
    char field[sizeof table->error->field] = "dtype";
    if (table->count > 1)
        snprintf(field, sizeof field, COLUMN_DTYPE_PREFIX "%s", name);
    return error_at(table->error, ERROR_BAD_FILE, field,
                    "column \"%.100s\" has \"%.*s\" on line %" PRIu64 ", which %s cannot hold; "
                    "mend the cell, or add ?%.100s=%s",
                    name, (int)MIN(cell->length, 40), cell->text, line,
                    dtype_name(table->fields[index].guess.dtype), field,
                    cell_is_missing(cell) || cell_is_number(cell) ? "float64" : "text");
}

static inline bool take_cell(struct table *table, size_t index, const struct cell *cell,
                             uint64_t line)
{
    struct field *field = &table->fields[index];
    struct guess guess = field->guess;
    struct cell trimmed;
    const struct cell *bare = cell->quoted ? (trimmed = cell_trim(*cell), &trimmed) : cell;
    union scalar value;
    bool fits = false;
    field->has_content |= cell->length > 0;
    if (table->pass != PASS_REPAIR && field->given != DTYPE_TEXT)
        fits = tally_add(&field->tally, bare, line, guess, &value);
    if (!field->writer)
        return true;
    if (guess.dtype == DTYPE_TEXT)
        return column_writer_append_word(field->writer, cell->text, cell->length, table->error);
    if (table->pass == PASS_REPAIR || field->given != DTYPE_COUNT)
        fits = cell_convert(bare, guess.mark, guess.dtype, &value);
    if (fits)
        return column_writer_append_number(field->writer, value, table->error);
    column_writer_abort(field->writer);
    field->writer = NULL;
    return table->pass != PASS_REPAIR || refuse_cell(table, index, bare, line);
}

static bool refuse_ragged(const struct table *table, uint64_t line, size_t cells)
{
    const struct layout *layout = &table->layout;
    const char *delimiter = options_delimiter_name(layout->delimiter);
    return error_at(table->error, ERROR_BAD_FILE, "delimiter",
                    "line %" PRIu64 " has %zu cell%s, but the table that starts on line %" PRIu64
                    " has %zu (delimiter: %s); mend the line or quote its cells. If the guess is "
                    "at fault, add ?delimiter= (none for a single column), %s or ?skip= with the "
                    "number of lines above the table",
                    line, cells, cells == 1 ? "" : "s", layout->start.line, layout->width,
                    delimiter ? delimiter : "as given",
                    layout->delimiter == ',' ? "?decimal=comma," : "?quotes=false,");
}

static bool read_row(struct table *table)
{
    uint64_t line = table->reader.line;
    struct cell cell = {0};
    size_t cells = 0, width = table->layout.width;
    for (; !cell.ends_row; cells++) {
        if (!delimited_read_cell(&table->reader, &cell, table->error) ||
            (cells < width && !take_cell(table, cells, &cell, line)))
            return false;
    }
    return cells == width || refuse_ragged(table, line, cells);
}

static bool refuse_wide(struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "a table has at most %d columns; leave out those that you do not need, or "
                     "send one list of numbers on one line, or one number to a line",
                     UPLOAD_MAX_COLUMNS);
}

static bool trial_is_over(const struct table *table)
{
    return table->pass == PASS_TRIAL &&
           delimited_position(&table->reader).offset - table->data.offset > TRIAL_BYTES;
}

static bool read_one_line(struct table *table)
{
    uint64_t line = table->reader.line;
    struct cell cell = {0};
    if (table->rows > 0)
        return refuse_wide(table->error);
    while (!cell.ends_row && !trial_is_over(table)) {
        if (!delimited_read_cell(&table->reader, &cell, table->error))
            return false;
        bool follows_last_delimiter = cell.ends_row && cell.length == 0;
        if (!follows_last_delimiter && !take_cell(table, 0, &cell, line))
            return false;
    }
    return true;
}

static bool starts_with_total(const char *line)
{
    line += *line == '"';
    return (*line | ' ') == 't' && strncasecmp(line, "total", 5) == 0 && !isalpha(line[5] & 0xFF);
}

static bool read_rows(struct table *table)
{
    struct delimited *reader = &table->reader;
    uint64_t leading_empty_rows = 0;
    for (bool found; !trial_is_over(table);) {
        if (!delimited_find_row(reader, &found, table->error))
            return false;
        if (!found)
            break;
        if (*reader->cursor.at <= '#' &&
            sample_is_comment(reader, &table->upload->options, table->count)) {
            if (table->comments++ == 0)
                table->first_comment = reader->line;
            if (!delimited_skip_line(reader, table->error))
                return false;
            continue;
        }
        table->total_line = starts_with_total(reader->cursor.at) ? reader->line : 0;
        if (!(table->layout.one_line ? read_one_line(table) : read_row(table)))
            return false;
        if (table->rows++ == 0)
            leading_empty_rows = reader->empty_rows;
        table->inner_empty_rows = reader->empty_rows - leading_empty_rows;
    }
    return true;
}

static void open_reader(struct table *table, struct text_position from)
{
    delimited_open(&table->reader, table->text, from, table->layout.delimiter,
                   table->upload->options.quotes != CHOICE_NO);
}

static bool run_pass(struct table *table, enum pass pass)
{
    table->pass = pass;
    table->rows = table->comments = 0;
    for (size_t i = 0; i < table->upload->ingested->count; i++) {
        struct field *field = &table->fields[i];
        if (pass != PASS_REPAIR)
            tally_start(&field->tally, table->upload->options.decimal);
        if (pass != PASS_TRIAL && !field->written &&
            !(field->writer = column_writer_open(table->upload->request->folder, field->guess.dtype,
                                                 0, table->error)))
            return false;
    }
    open_reader(table, table->data);
    bool ok = read_rows(table);
    delimited_close(&table->reader);
    return ok;
}

/* Guesses from the tallies, and drops what was written on another guess. */
static void revise_guesses(struct table *table)
{
    table->evidence = (struct mark_evidence){.given = table->upload->options.decimal};
    for (size_t i = 0; i < table->count; i++)
        tally_give_evidence(&table->fields[i].tally, &table->evidence);
    for (struct field *field = table->fields; field < table->fields + table->count; field++) {
        struct guess guess = tally_guess(&field->tally, &table->evidence);
        if (field->given != DTYPE_COUNT)
            guess.dtype = field->given;
        if (table->evidence.given)
            guess.mark = table->upload->options.decimal == ',' ? MARK_COMMA : MARK_POINT;
        if (guess.dtype != field->guess.dtype ||
            (guess.mark != field->guess.mark && guess.dtype != DTYPE_TEXT)) {
            column_writer_abort(field->writer);
            field->writer = NULL;
        }
        field->guess = guess;
    }
}

/* A delimiter at the end of every line makes a last column with neither name nor content. */
static void drop_empty_columns(struct table *table)
{
    struct ingested *ingested = table->upload->ingested;
    while (ingested->count > MAX(table->named, 1) &&
           !table->fields[ingested->count - 1].has_content)
        free(ingested->names[--ingested->count]);
    for (size_t i = ingested->count; i < table->count; i++) {
        column_writer_abort(table->fields[i].writer);
        table->fields[i].writer = NULL;
    }
}

static bool explain_guesses(struct table *table)
{
    struct upload *upload = table->upload;
    for (size_t i = 0; i < upload->ingested->count; i++) {
        const struct field *field = &table->fields[i];
        if (field->given != DTYPE_TEXT &&
            !tally_explain(&field->tally, &table->evidence, table->layout.delimiter,
                           upload->ingested->names[i], field->given != DTYPE_COUNT, upload))
            return false;
    }
    return true;
}

/* Finishes the columns that have a writer, and says whether any are left to write. */
static bool finish_columns(struct table *table, bool *all_written)
{
    struct ingested *ingested = table->upload->ingested;
    *all_written = true;
    for (size_t i = 0; i < ingested->count; i++) {
        struct field *field = &table->fields[i];
        struct column_writer *writer = field->writer;
        field->writer = NULL;
        if (writer && !column_writer_finish(writer, &ingested->columns[i], table->error))
            return false;
        field->written |= writer != NULL;
        *all_written &= field->written;
    }
    return true;
}

static bool write_columns(struct table *table)
{
    bool all_written;
    if (!run_pass(table, PASS_TRIAL))
        return false;
    revise_guesses(table);
    if (!run_pass(table, PASS_FULL))
        return false;
    revise_guesses(table);
    drop_empty_columns(table);
    return explain_guesses(table) && finish_columns(table, &all_written) &&
           (all_written || (run_pass(table, PASS_REPAIR) && finish_columns(table, &all_written)));
}

static bool read_header(struct table *table)
{
    struct upload *upload = table->upload;
    enum dtype dtypes[UPLOAD_MAX_COLUMNS];
    open_reader(table, table->layout.start);
    bool ok = !table->layout.has_header || header_read(upload, &table->reader);
    table->data = delimited_position(&table->reader);
    delimited_close(&table->reader);
    for (size_t i = 0; i < table->count; i++)
        table->named = upload->ingested->names[i] ? i + 1 : table->named;
    if (!ok || !header_complete_names(upload) || !header_find_dtypes(upload, dtypes))
        return false;
    for (size_t i = 0; i < table->count; i++)
        table->fields[i].given = dtypes[i];
    return true;
}

static bool uses_decimal_comma(const struct table *table)
{
    bool comma = table->upload->options.decimal == ',';
    for (size_t i = 0; i < table->upload->ingested->count; i++) {
        const struct field *field = &table->fields[i];
        comma |= field->guess.mark == MARK_COMMA && field->guess.dtype != DTYPE_TEXT &&
                 field->tally.readings[MARK_COMMA].has_floats;
    }
    return comma;
}

static void warn_of_odd_rows(const struct table *table)
{
    struct upload *upload = table->upload;
    if (table->comments > 0 && upload->options.comments == CHOICE_OPEN)
        upload_warn(upload,
                    "lines that start with # were left out as comments (%" PRIu64
                    ", the first being line %" PRIu64 "); if they are data, add comments=false",
                    table->comments, table->first_comment);
    if (table->inner_empty_rows > 0 && !upload->ingested->is_table)
        upload_warn(upload,
                    "empty lines between the values were left out (%" PRIu64
                    "); to keep a missing number's place, write NA",
                    table->inner_empty_rows);
    if (table->total_line && upload->ingested->is_table)
        upload_warn(upload,
                    "line %" PRIu64 " looks like a row of totals, and was read as data; "
                    "remove it, or sums will count everything twice",
                    table->total_line);
    if (table->rows == 0)
        upload_warn(upload, "the file has no rows of data");
}

static void report(const struct table *table)
{
    struct upload *upload = table->upload;
    const struct layout *layout = &table->layout;
    char delimiter[] = {layout->delimiter, '\0'};
    bool comma = uses_decimal_comma(table);
    upload_report(upload, "delimiter", layout->delimiter == DELIMITER_NONE ? NULL : delimiter);
    upload_report(upload, "decimal", comma ? "," : ".");
    bytes_printf(&upload->ingested->report, "\"header\":%s,\"skipped_lines\":%" PRIu64 ",",
                 layout->has_header ? "true" : "false", layout->skipped_lines);
    if (comma && !table->evidence.given && layout->delimiter == DELIMITER_NONE)
        upload_warn(upload, "the commas were taken as decimal marks; if they are delimiters, add "
                            "delimiter=comma");
    warn_of_odd_rows(table);
}

bool table_read(struct upload *upload, const struct spool *text)
{
    struct table table = {.upload = upload, .error = upload->error, .text = text};
    struct ingested *ingested = upload->ingested;
    if (!layout_guess(upload, text, &table.layout))
        return false;
    table.count = table.layout.one_line ? 1 : table.layout.width;
    if (table.count > UPLOAD_MAX_COLUMNS)
        return refuse_wide(upload->error);
    table.fields = calloc(table.count, sizeof *table.fields);
    if (!table.fields)
        return error_memory(upload->error);
    bool ok =
        upload_make_columns(upload, table.count) && read_header(&table) && write_columns(&table);
    ingested->is_table = ingested->count > 1;
    if (ok)
        report(&table);
    if (ok && !ingested->is_table && table.named == 0) {
        free(ingested->names[0]);
        ingested->names[0] = NULL;
    }
    for (size_t i = 0; i < table.count; i++)
        column_writer_abort(table.fields[i].writer);
    free(table.fields);
    return ok;
}
