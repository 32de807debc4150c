#include "ingest/csv/sample.h"

#include <string.h>
#include <xxhash.h>

#include "ingest/csv/cell.h"
#include "ingest/csv/comment.h"
#include "ingest/text.h"

#define SAMPLE_BYTES (512 * KIB)

static bool has_any(const struct cell *cell, const char *bytes)
{
    for (; *bytes; bytes++) {
        if (memchr(cell->text, *bytes, cell->length))
            return true;
    }
    return false;
}

static void describe_line(struct sample_row *row, const struct delimited *reader)
{
    struct cell line = delimited_peek_line(reader), trimmed = cell_trim(line);
    row->starts_with_hash = line.text[0] == '#';
    row->has_prose_comma = memmem(line.text, line.length, ", ", 2);
    row->is_number = cell_is_missing(&trimmed) || cell_is_number(&trimmed);
    if (reader->delimiter == DELIMITER_SPACES)
        row->has_stray = has_any(&line, " ") && has_any(&line, "\t");
}

static void describe_first_cell(struct sample_row *row, size_t index, const struct cell *cell)
{
    union scalar value;
    row->starts_quoted = cell->quoted;
    if (cell_convert(cell, MARK_POINT, DTYPE_UINT64, &value))
        row->starts_with_index = value.u == index;
}

static void describe_cell(struct sample_row *row, const struct cell *written)
{
    struct cell cell = cell_trim(*written);
    row->cells++;
    if (cell.length == 0) {
        row->has_gap |= row->filled > 0;
        return;
    }
    row->filled++;
    row->extent = row->cells;
    row->has_space |= has_any(&cell, " ");
    if (cell_is_missing(&cell)) {
        bool is_nan = cell.length == 3 && strncasecmp(cell.text, "nan", 3) == 0;
        row->numbers += is_nan;
        row->markers += !is_nan;
    } else if (cell_is_number(&cell) || cell_is_hex_code(&cell)) {
        row->numbers++;
    } else if (!cell.quoted) {
        row->has_stray |= has_any(&cell, ",;|\t") || cell.text[0] == '"';
    }
}

/* False if the sample must end with this row. What is wrong with it is for a walk to report. */
static bool describe_row(struct sample_row *row, size_t index, struct delimited *reader)
{
    XXH64_hash_t previous = 0;
    describe_line(row, reader);
    while (row->cells <= IMPORT_MAX_COLUMNS) {
        struct cell cell;
        struct error ignored;
        if (!delimited_read_cell(reader, &cell, &ignored)) {
            row->has_stray = true;
            row->cells++;
            return false;
        }
        if (row->cells == 0)
            describe_first_cell(row, index, &cell);
        describe_cell(row, &cell);
        XXH64_hash_t hash = XXH3_64bits(cell.text, cell.length);
        row->has_twins |= cell.length > 0 && hash == previous;
        previous = hash;
        if (cell.ends_row)
            return true;
    }
    return false;
}

static bool read_rows(struct csv_sample *sample, struct delimited *reader,
                      const struct import *import)
{
    uint64_t next_line = 0;
    while (sample->count < SAMPLE_ROWS) {
        bool found;
        if (!delimited_find_row(reader, &found, import->error))
            return false;
        if (!found)
            break;
        struct text_position position = delimited_position(reader);
        if (comment_is_next(reader, import->options.comments, 0)) {
            if (sample->count == 0)
                sample->last_comment = position;
            if (!delimited_skip_line(reader, import->error))
                return false;
            continue;
        }
        struct sample_row *row = &sample->rows[sample->count++];
        *row = (struct sample_row){.position = position, .after_gap = position.line != next_line};
        if (!describe_row(row, sample->count - 1, reader))
            break;
        if (position.offset - sample->rows[0].position.offset >= SAMPLE_BYTES)
            break;
        next_line = reader->line;
    }
    return true;
}

/* On a tie, the wider. */
static uint32_t find_usual_cells(const struct csv_sample *sample)
{
    uint16_t rows_with[IMPORT_MAX_COLUMNS + 2] = {0};
    uint32_t usual = 1;
    for (size_t i = 0; i < sample->count; i++)
        rows_with[sample->rows[i].cells]++;
    for (uint32_t cells = 2; cells < COUNT_OF(rows_with); cells++) {
        if (rows_with[cells] >= MAX(rows_with[usual], 1))
            usual = cells;
    }
    return usual;
}

bool sample_take(struct csv_sample *sample, const struct import *import, struct text_position from,
                 char delimiter)
{
    struct delimited reader;
    *sample = (struct csv_sample){.delimiter = delimiter};
    delimited_open(&reader, &import->text, from, delimiter, import->options.quotes != CHOICE_NO);
    bool ok = read_rows(sample, &reader, import);
    if (ok)
        ok = text_check_reach(import, delimited_position(&reader).offset);
    delimited_close(&reader);
    sample->usual_cells = find_usual_cells(sample);
    return ok;
}

bool sample_has_numbers(const struct csv_sample *sample, size_t from)
{
    for (size_t i = from; i < sample->count; i++) {
        if (sample->rows[i].numbers > 0)
            return true;
    }
    return false;
}

bool sample_is_numeric(const struct csv_sample *sample, size_t from)
{
    for (size_t i = from; i < sample->count; i++) {
        if (sample->rows[i].numbers + sample->rows[i].markers < sample->rows[i].filled)
            return false;
    }
    return sample_has_numbers(sample, from);
}

bool sample_lines_are_numbers(const struct csv_sample *sample, size_t from)
{
    for (size_t i = from; i < sample->count; i++) {
        if (!sample->rows[i].is_number)
            return false;
    }
    return true;
}

uint32_t sample_extent(const struct csv_sample *sample, size_t from)
{
    uint32_t extent = 0;
    for (size_t i = from; i < sample->count; i++)
        extent = MAX(extent, sample->rows[i].extent);
    return extent;
}

bool sample_is_header(const struct csv_sample *sample, size_t index)
{
    if (index >= sample->count)
        return false;
    const struct sample_row *row = &sample->rows[index];
    return row->numbers == 0 && row->markers < row->filled && sample_has_numbers(sample, index + 1);
}
