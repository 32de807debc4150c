/*
 * Rows are passed over from the top for as long as each is of the wrong width, or has the look of
 * a title. If what was passed over then seems to be data after all, the table starts at the top,
 * and a ragged row is refused rather than lost.
 */
#include "ingest/csv/title.h"

enum {
    MAX_TITLE_ROWS = 50 /* well within the sample's array, so a rule may look two rows on */
};

/* A header may lack the rows' trailing delimiter, or have one that they lack. */
static bool fits_width(const struct csv_sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    uint32_t width = sample->usual_cells;
    if (row->cells == width)
        return true;
    if (row->cells != width + 1 && row->cells + 1 != width)
        return false;
    return row->numbers == 0 && row->extent <= width &&
           row->extent == sample_extent(sample, index + 1);
}

/* In a single column, a title is prose or stands apart, above a header and nothing but numbers. */
static bool is_column_title(const struct csv_sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index], *next = row + 1;
    size_t header = index;
    while (header + 1 < sample->count && sample->rows[header + 1].numbers == 0)
        header++;
    if (header == index || row->numbers > 0)
        return false;
    if (!sample_is_header(sample, header) || !sample_is_numeric(sample, header + 1))
        return false;
    bool is_prose = row->has_space || row->starts_with_hash;
    bool stands_apart = row->filled == 0 || next->after_gap || next->filled == 0;
    return is_prose || stands_apart;
}

static bool is_complete_header(const struct csv_sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    return sample_is_header(sample, index) && row->filled == sample->usual_cells &&
           row->markers == 0;
}

/* "Sales, north, 2024" and an empty line, above a header that touches its rows. */
static bool is_title_set_apart(const struct csv_sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index], *header = row + 1, *data = row + 2;
    if (!is_complete_header(sample, index + 1) || !header->after_gap || data->after_gap)
        return false;
    return row->has_space || row->numbers > 0;
}

/* ",Sales,,Costs," or "#a,b,c", above a header that names every column. */
static bool is_lesser_header(const struct csv_sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    if (!is_complete_header(sample, index + 1) || row->numbers > 0)
        return false;
    return row->starts_with_hash || row->filled + 1 < row->cells;
}

/* A spreadsheet pads its titles to the table's width, as in "Sales,,,". */
static bool is_padded_title(const struct csv_sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    uint32_t half = sample->usual_cells / 2;
    if (row->extent > half)
        return false;
    size_t next = index + 1;
    while (next + 1 < sample->count && sample->rows[next].extent <= half)
        next++;
    const struct sample_row *header = &sample->rows[next];
    if (header->extent <= row->extent || header->numbers > 0)
        return false;
    return sample_is_header(sample, next) || header->after_gap || header->filled > 2;
}

static bool looks_like_title(const struct csv_sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    if (sample->usual_cells == 1)
        return is_column_title(sample, index);
    if (index + 1 == sample->count || row->numbers == row->filled)
        return false;
    return is_title_set_apart(sample, index) || is_lesser_header(sample, index) ||
           is_padded_title(sample, index);
}

/* True if something shows that the rows above `start` are no part of the table. */
static bool are_titles(const struct csv_sample *sample, size_t start)
{
    if (sample_is_header(sample, start))
        return true;
    bool all_lone_texts = true;
    for (const struct sample_row *row = sample->rows; row < sample->rows + start; row++) {
        if (row->numbers == row->filled)
            return false;
        all_lone_texts &= row->filled == 1 || row->starts_with_hash;
    }
    const struct sample_row *first = &sample->rows[start];
    return all_lone_texts || (first->after_gap && first->numbers == 0);
}

/* False if no row near the top can be the first of a table of the usual width. */
static bool find_start(const struct csv_sample *sample, size_t *start)
{
    for (size_t i = 0; i < MIN(sample->count, MAX_TITLE_ROWS); i++) {
        if (!fits_width(sample, i) || looks_like_title(sample, i))
            continue;
        if (!are_titles(sample, i))
            return false;
        *start = i;
        return true;
    }
    return false;
}

/*
 * R's write.table gives every row a name, and their column none. It quotes them unless told not to.
 * Between commas only those quotes tell it from a decimal comma in every row.
 */
static bool has_row_names(const struct csv_sample *sample)
{
    const struct sample_row *header = &sample->rows[0];
    if (sample->count < 2 || header->filled != header->cells)
        return false;
    bool quoted = header->starts_quoted, numbered = true, named_numbers = true;
    for (const struct sample_row *row = header + 1; row < header + sample->count; row++) {
        if (row->cells != header->cells + 1)
            return false;
        quoted &= row->starts_quoted;
        numbered &= row->starts_with_index;
        named_numbers &= row->numbers + row->markers == header->cells;
    }
    if (quoted)
        return true;
    if (header->numbers > 0 || sample->delimiter == ',' || sample->delimiter == DELIMITER_SPACES)
        return false;
    return numbered || named_numbers;
}

struct sample_table title_find_table(const struct csv_sample *sample,
                                     const struct import_options *options)
{
    struct sample_table table = {.sample = sample, .width = sample->usual_cells};
    if (sample->count == 0)
        return table;
    bool found = options->has_skip ? fits_width(sample, 0) : find_start(sample, &table.start);
    table.has_row_names = !found && options->header != CHOICE_NO && has_row_names(sample);
    if (!found && !table.has_row_names)
        table.width = sample->rows[0].cells;
    table.data = table.start + (table.has_row_names || sample_is_header(sample, table.start));
    table.one_line = table.start + 1 == sample->count && table.width > 1 &&
                     sample_is_numeric(sample, table.start);
    return table;
}
