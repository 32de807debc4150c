#include "ingest/sample.h"

#include <string.h>

#include "ingest/cell.h"

#define SAMPLE_BYTES (512 * KIB)

enum {
    MAX_TITLE_ROWS = 50
};

/* #ff0000 and #N/A are data. So is "# of items,5", where it has a cell for every column. */
bool sample_is_comment(const struct delimited *reader, const struct options *options, size_t width)
{
    struct cell line = delimited_peek_line(reader);
    if (line.text[0] != '#' || options->comments != CHOICE_OPEN)
        return line.text[0] == '#' && options->comments == CHOICE_YES;
    bool is_prose = line.length == 1 || line.text[1] == ' ' || strncmp(line.text, "##", 2) == 0;
    if (width < 2 || (is_prose && reader->delimiter == DELIMITER_SPACES))
        return is_prose;
    return is_prose && delimited_count_cells(reader) != width;
}

static bool has_any(const struct cell *cell, const char *bytes)
{
    while (*bytes && !memchr(cell->text, *bytes, cell->length))
        bytes++;
    return *bytes;
}

static void describe_cell(struct sample_row *row, struct cell cell)
{
    bool quoted = cell.quoted;
    cell = cell_trim(cell);
    row->cells++;
    if (cell.length == 0)
        return;
    row->filled++;
    row->extent = row->cells;
    row->has_space |= has_any(&cell, " ");
    bool is_nan = cell.length == 3 && strncasecmp(cell.text, "nan", 3) == 0;
    if (cell_is_missing(&cell) && !is_nan)
        row->markers++;
    else if (cell_is_missing(&cell) || cell_is_number(&cell) || cell_is_hex_code(&cell))
        row->numbers++;
    else
        row->has_stray |= !quoted && (has_any(&cell, ",;|\t") || cell.text[0] == '"');
}

/* False if the sample must end with this row. What is wrong with it is for the reader to report. */
static bool describe_row(struct delimited *reader, struct sample_row *row)
{
    struct cell cell = delimited_peek_line(reader);
    struct error ignored;
    row->starts_with_hash = cell.text[0] == '#';
    row->has_prose_comma = memmem(cell.text, cell.length, ", ", 2);
    row->has_stray =
        reader->delimiter == DELIMITER_SPACES && has_any(&cell, " ") && has_any(&cell, "\t");
    cell = cell_trim(cell);
    row->is_number = cell_is_missing(&cell) || cell_is_number(&cell);
    while (!cell.ends_row && row->cells <= UPLOAD_MAX_COLUMNS) {
        if (!delimited_read_cell(reader, &cell, &ignored)) {
            row->has_stray = true;
            row->cells++;
            return false;
        }
        describe_cell(row, cell);
    }
    return cell.ends_row;
}

static bool read_rows(struct sample *sample, struct delimited *reader,
                      const struct options *options, struct error *error)
{
    uint64_t expected_line = 0;
    for (bool more = true; more && sample->count < SAMPLE_ROWS;) {
        if (!delimited_find_row(reader, &more, error))
            return false;
        struct text_position position = delimited_position(reader);
        if (more && sample_is_comment(reader, options, 0)) {
            if (sample->count == 0)
                sample->last_comment = position;
            if (!delimited_skip_line(reader, error))
                return false;
        } else if (more) {
            struct sample_row *row = &sample->rows[sample->count++];
            *row = (struct sample_row){position, .after_gap = position.line != expected_line};
            more = describe_row(reader, row) &&
                   position.offset - sample->rows[0].position.offset < SAMPLE_BYTES;
            expected_line = reader->line;
        }
    }
    return true;
}

static uint32_t find_usual_cells(const struct sample *sample)
{
    uint16_t rows_with[UPLOAD_MAX_COLUMNS + 2] = {0};
    uint32_t usual = 1;
    for (size_t i = 0; i < sample->count; i++)
        rows_with[sample->rows[i].cells]++;
    for (uint32_t cells = 2; cells < COUNT_OF(rows_with); cells++) {
        if (rows_with[cells] >= MAX(rows_with[usual], 1))
            usual = cells;
    }
    return usual;
}

bool sample_has_numbers(const struct sample *sample, size_t from)
{
    while (from < sample->count && sample->rows[from].numbers == 0)
        from++;
    return from < sample->count;
}

bool sample_is_numeric(const struct sample *sample, size_t from)
{
    for (size_t i = from; i < sample->count; i++) {
        if (sample->rows[i].numbers + sample->rows[i].markers < sample->rows[i].filled)
            return false;
    }
    return sample_has_numbers(sample, from);
}

bool sample_is_header(const struct sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    return index < sample->count && row->numbers == 0 && row->markers < row->filled &&
           sample_has_numbers(sample, index + 1);
}

bool sample_is_one_line(const struct sample *sample)
{
    return sample->start + 1 == sample->count && sample->width > 1 &&
           sample_is_numeric(sample, sample->start);
}

/* A header may lack the rows' trailing delimiter, or have one that they lack. */
static bool fits_width(const struct sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    uint32_t width = sample->usual_cells, extent_below = 0;
    if (row->cells == width)
        return true;
    for (size_t i = index + 1; i < sample->count; i++)
        extent_below = MAX(extent_below, sample->rows[i].extent);
    return row->numbers == 0 && row->extent == extent_below && row->extent <= width &&
           (row->cells == width + 1 || row->cells + 1 == width);
}

/* In a single column, a title is prose or stands apart, above a header and nothing but numbers. */
static bool is_column_title(const struct sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    size_t header = index;
    while (header + 1 < sample->count && sample->rows[header + 1].numbers == 0)
        header++;
    if (header == index || row->numbers > 0 || !sample_is_header(sample, header) ||
        !sample_is_numeric(sample, header + 1))
        return false;
    return row->has_space || row->starts_with_hash || row->filled == 0 || row[1].after_gap ||
           row[1].filled == 0;
}

/* A row as wide as the table is a title if a better header follows it. */
static bool precedes_header(const struct sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index], *next = row + 1;
    if (!sample_is_header(sample, index + 1) || next->filled != sample->usual_cells ||
        next->markers > 0)
        return false;
    if (next->after_gap && !next[1].after_gap && (row->has_space || row->numbers > 0))
        return true;
    return row->numbers == 0 && (row->starts_with_hash || row->filled + 1 < row->cells);
}

/* A spreadsheet pads its titles to the table's width, as in "Sales,,,". */
static bool is_padded_title(const struct sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    size_t next = index + 1;
    while (next + 1 < sample->count && sample->rows[next].extent <= sample->usual_cells / 2)
        next++;
    const struct sample_row *header = &sample->rows[next];
    return row->extent <= sample->usual_cells / 2 && header->extent > row->extent &&
           (sample_is_header(sample, next) ||
            (header->numbers == 0 && (header->after_gap || header->filled > 2)));
}

static bool is_full_width_title(const struct sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    if (sample->usual_cells == 1)
        return is_column_title(sample, index);
    return index + 1 < sample->count && row->numbers < row->filled &&
           (precedes_header(sample, index) || is_padded_title(sample, index));
}

/* Rows of another width are titles only if something shows it; else they make the table ragged. */
static bool are_titles(const struct sample *sample, size_t count)
{
    bool all_lone_texts = true;
    for (size_t i = 0; i < count; i++) {
        const struct sample_row *row = &sample->rows[i];
        if (row->numbers == row->filled && !sample_is_header(sample, count))
            return false;
        all_lone_texts &= row->filled == 1 || row->starts_with_hash;
    }
    return all_lone_texts || sample_is_header(sample, count) ||
           (sample->rows[count].after_gap && sample->rows[count].numbers == 0);
}

static void find_table(struct sample *sample, const struct options *options)
{
    size_t start = 0, limit = options->has_skip ? 1 : MIN(sample->count, MAX_TITLE_ROWS);
    sample->width = sample->usual_cells = find_usual_cells(sample);
    if (sample->count == 0)
        return;
    while (start < limit && (!fits_width(sample, start) ||
                             (!options->has_skip && is_full_width_title(sample, start))))
        start++;
    if (start < limit && are_titles(sample, start))
        sample->start = start;
    else
        sample->width = sample->rows[0].cells;
}

bool sample_take(struct sample *sample, const struct options *options, const struct spool *text,
                 struct text_position from, char delimiter, struct error *error)
{
    struct delimited reader;
    *sample = (struct sample){.delimiter = delimiter};
    delimited_open(&reader, text, from, delimiter, options->quotes != CHOICE_NO);
    bool ok = read_rows(sample, &reader, options, error);
    delimited_close(&reader);
    find_table(sample, options);
    return ok;
}
