/*
 * The first rows are split at each likely delimiter in turn. The best one gives them the most even
 * widths and leaves the fewest other delimiters inside cells; with none that fits, the file is a
 * single column.
 */
#include "ingest/csv/delimiter.h"

/* In order of preference. */
static const char delimiters[] = {'\t', ';', '|', ',', DELIMITER_SPACES};

/* What a row adds to a delimiter's score. Numbers only break ties. */
#define ROW_POINTS 1.0
#define EVEN_WIDTH_POINTS 1.0
#define STRAY_POINTS (-0.75)
#define ALL_NUMBERS_POINTS 0.001
#define CLOSE_POINTS 0.002

struct delimiter_score {
    char delimiter;
    double points; /* 0 if it makes no table of the sample */
};

/*
 * "price" right above 1,5, "name" above "Smith, J" and "price, EUR" above 5 each head one column.
 */
static bool is_headed_column(const struct sample_table *table)
{
    const struct csv_sample *sample = table->sample;
    const struct sample_row *first = &sample->rows[table->start];
    bool first_is_header = table->data > table->start;
    if (sample->delimiter == ',' && sample->usual_cells == 1 && first->has_prose_comma)
        return first_is_header;
    if (table->start == 0 || first_is_header)
        return false;
    const struct sample_row *above = first - 1;
    if (above->cells > 1)
        return false;
    if (sample_lines_are_numbers(sample, table->start))
        return true;
    if (first->after_gap || table->one_line)
        return false;
    if (sample->delimiter == DELIMITER_SPACES)
        return !sample_is_numeric(sample, table->start);
    return sample->delimiter == ',' && !above->has_space &&
           !sample_has_numbers(sample, table->start);
}

/* Spaces are common in text, so they delimit only even rows that each hold a number. */
static bool spaces_delimit(const struct sample_table *table)
{
    const struct csv_sample *sample = table->sample;
    if (sample->usual_cells < 2 || sample->rows[table->data].cells < 2)
        return false;
    if (sample_is_numeric(sample, table->data))
        return true;
    for (size_t i = table->data; i < sample->count; i++) {
        const struct sample_row *row = &sample->rows[i];
        if (row->cells != table->width || row->numbers + row->markers == 0)
            return false;
    }
    return sample->count > 1;
}

static bool splits_decimals(const struct sample_table *table, char decimal)
{
    const struct csv_sample *sample = table->sample;
    if (sample->delimiter != decimal)
        return false;
    return sample_lines_are_numbers(sample, sample->count > 1 ? table->start + 1 : 0);
}

static double score(const struct sample_table *table, char decimal)
{
    const struct csv_sample *sample = table->sample;
    if (table->width < 2 || is_headed_column(table) || splits_decimals(table, decimal))
        return 0;
    if (sample->delimiter == DELIMITER_SPACES && !spaces_delimit(table))
        return 0;
    double points = 0;
    for (const struct sample_row *row = sample->rows; row < sample->rows + sample->count; row++) {
        points += ROW_POINTS + EVEN_WIDTH_POINTS * (row->cells == table->width) +
                  STRAY_POINTS * row->has_stray;
        points += ALL_NUMBERS_POINTS * row->numbers / row->cells;
    }
    return points / (double)sample->count;
}

bool delimiter_guess(struct import *import, struct text_position top, char *delimiter)
{
    struct delimiter_score best = {.delimiter = DELIMITER_NONE}, second = best;
    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        struct csv_sample sample;
        if (!sample_take(&sample, import, top, delimiters[i]))
            return false;
        struct sample_table table = title_find_table(&sample, &import->options);
        struct delimiter_score this = {.delimiter = delimiters[i],
                                       .points = score(&table, import->options.decimal)};
        if (this.points > best.points) {
            second = best;
            best = this;
        } else if (this.points > second.points) {
            second = this;
        }
    }
    *delimiter = best.delimiter;
    if (second.points > 0 && best.points - second.points < CLOSE_POINTS &&
        second.delimiter != DELIMITER_SPACES) {
        const char *other = options_delimiter_name(second.delimiter);
        import_warn(import,
                    "the delimiter was taken to be %s, but %s fits too; if so, add delimiter=%s",
                    options_delimiter_name(best.delimiter), other, other);
    }
    return true;
}

void delimiter_doubt(struct import *import, const struct sample_table *table, bool has_header)
{
    const struct csv_sample *sample = table->sample;
    if (sample->delimiter == ',' && !import->options.decimal) {
        bool header_settles = has_header && !sample->rows[table->start].has_prose_comma;
        if (!header_settles && sample_lines_are_numbers(sample, table->data))
            import_warn(import, "the commas were taken as delimiters; if each line is one "
                                "number, add decimal=comma, or delimiter=none&decimal=point");
    } else if (sample->delimiter == DELIMITER_SPACES && !table->has_row_names) {
        bool numbers_settle = has_header ? sample_is_numeric(sample, table->data) : table->one_line;
        if (!numbers_settle)
            import_warn(import,
                        "the lines were split at spaces; if each is one value, add delimiter=none");
    }
}
