/*
 * The first rows are split at each likely delimiter in turn. The best one gives them the most even
 * widths and leaves the fewest other delimiters inside cells; with none that fits, the file is a
 * single column.
 */
#include "ingest/layout.h"

#include <inttypes.h>
#include <string.h>

#include "ingest/cell.h"
#include "ingest/sample.h"

/* In order of preference. */
static const char delimiters[] = {'\t', ';', '|', ',', DELIMITER_SPACES};

struct guesser {
    struct upload *upload;
    const struct options *options;
    const struct spool *text;
    struct text_position top;
    struct sample sample;
};

static bool take_sample(struct guesser *guesser, char delimiter)
{
    return sample_take(&guesser->sample, guesser->options, guesser->text, guesser->top, delimiter,
                       guesser->upload->error);
}

static bool lines_are_numbers(const struct sample *sample, size_t from)
{
    while (from < sample->count && sample->rows[from].is_number)
        from++;
    return from == sample->count;
}

/* "price" right above 1,5, "name" above "Smith, J" and "price, EUR" above 5 each head one column.
 */
static bool is_headed_column(const struct sample *sample)
{
    size_t start = sample->start;
    if (sample->delimiter == ',' && sample->usual_cells == 1 && sample->rows[start].has_prose_comma)
        return sample_is_header(sample, start);
    if (start == 0 || sample->rows[start - 1].cells > 1 || sample_is_header(sample, start))
        return false;
    if (lines_are_numbers(sample, start))
        return true;
    if (sample->rows[start].after_gap || sample_is_one_line(sample))
        return false;
    return sample->delimiter == DELIMITER_SPACES
               ? !sample_is_numeric(sample, start)
               : sample->delimiter == ',' && !sample->rows[start - 1].has_space &&
                     !sample_has_numbers(sample, start);
}

/* Spaces are common in text, so they delimit only even rows that each hold a number. */
static bool spaces_delimit(const struct sample *sample)
{
    size_t data = sample->start + sample_is_header(sample, sample->start);
    if (sample->usual_cells < 2 || sample->rows[data].cells < 2)
        return false;
    if (sample_is_numeric(sample, data))
        return true;
    for (size_t i = data; i < sample->count; i++) {
        const struct sample_row *row = &sample->rows[i];
        if (row->cells != sample->width || row->numbers + row->markers == 0)
            return false;
    }
    return sample->count > 1;
}

/* Higher is better; 0 if the delimiter does not make a table of the sample. */
static double score(const struct sample *sample, const struct options *options)
{
    if (sample->width < 2 || is_headed_column(sample) ||
        (sample->delimiter == DELIMITER_SPACES && !spaces_delimit(sample)) ||
        (sample->delimiter == options->decimal && lines_are_numbers(sample, sample->start + 1) &&
         (sample->count > 1 || sample->rows[0].is_number)))
        return 0;
    double points = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_row *row = &sample->rows[i];
        points += 1 + (row->cells == sample->width) - 0.75 * row->has_stray;
        points += 0.001 * row->numbers / row->cells;
    }
    return points / (double)sample->count;
}

static bool guess_delimiter(struct guesser *guesser, char *delimiter)
{
    double best = 0, second = 0;
    char runner_up = *delimiter = DELIMITER_NONE;
    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        if (!take_sample(guesser, delimiters[i]))
            return false;
        double points = score(&guesser->sample, guesser->options);
        if (points > best) {
            runner_up = *delimiter;
            second = best;
            *delimiter = delimiters[i];
            best = points;
        } else if (points > second) {
            runner_up = delimiters[i];
            second = points;
        }
    }
    if (second > 0 && best - second < 0.002 && runner_up != DELIMITER_SPACES)
        upload_warn(guesser->upload,
                    "the delimiter was taken to be %s, but %s fits too; if so, add delimiter=%s",
                    options_delimiter_name(*delimiter), options_delimiter_name(runner_up),
                    options_delimiter_name(runner_up));
    return true;
}

static void doubt_delimiter(const struct guesser *guesser, const struct layout *layout)
{
    const struct sample *sample = &guesser->sample;
    size_t data = sample->start + sample_is_header(sample, sample->start);
    if (layout->delimiter == ',' && !guesser->options->decimal &&
        (!layout->has_header || sample->rows[sample->start].has_prose_comma) &&
        lines_are_numbers(sample, data))
        upload_warn(guesser->upload, "the commas were taken as delimiters; if each line is one "
                                     "number, add decimal=comma, or delimiter=none&decimal=point");
    if (layout->delimiter == DELIMITER_SPACES && !layout->one_line &&
        (!layout->has_header || !sample_is_numeric(sample, data)))
        upload_warn(guesser->upload,
                    "the lines were split at spaces; if each is one value, add delimiter=none");
}

/* Passes over the lines that the user names, and Excel's "sep=;" line, which names the delimiter.
 */
static bool find_top(struct guesser *guesser, char *delimiter)
{
    struct delimited reader;
    struct error *error = guesser->upload->error;
    uint64_t size = spool_size(guesser->text);
    delimited_open(&reader, guesser->text, (struct text_position){0, 1}, DELIMITER_NONE, false);
    bool ok = true;
    while (ok && reader.line <= guesser->options->skip && delimited_position(&reader).offset < size)
        ok = delimited_skip_line(&reader, error);
    ok = ok && cursor_fill(&reader.cursor, error);
    struct cell line = delimited_peek_line(&reader);
    if (ok && line.length == 5 && strncmp(line.text, "sep=", 4) == 0 &&
        strchr(",;|\t :", line.text[4])) {
        *delimiter = (char)(*delimiter ? *delimiter : line.text[4]);
        ok = delimited_skip_line(&reader, error);
    }
    guesser->top = delimited_position(&reader);
    delimited_close(&reader);
    return ok;
}

/* numpy.savetxt writes its header as a comment: "# x,y". */
static bool find_commented_header(struct guesser *guesser, struct layout *layout)
{
    const struct sample *sample = &guesser->sample;
    struct delimited reader;
    delimited_open(&reader, guesser->text, sample->last_comment, layout->delimiter, false);
    bool ok = cursor_fill(&reader.cursor, guesser->upload->error);
    struct cell line = delimited_peek_line(&reader);
    if (ok && line.length > 2 && line.text[1] == ' ') {
        reader.cursor.at = line.text + 2;
        struct cell names = cell_trim(delimited_peek_line(&reader));
        layout->has_header = delimited_count_cells(&reader) == layout->width &&
                             (layout->width > 1 || !memchr(names.text, ' ', names.length));
        if (layout->has_header)
            layout->start = delimited_position(&reader);
    }
    delimited_close(&reader);
    return ok;
}

/* It may be a row whose numbers are all missing, or one more text in a mixed column. */
static bool header_may_be_data(const struct sample *sample)
{
    const struct sample_row *header = &sample->rows[sample->start];
    uint32_t most_numbers = 0, extent = 0;
    for (const struct sample_row *row = header + 1; row < sample->rows + sample->count; row++) {
        most_numbers = MAX(most_numbers, row->numbers);
        extent = MAX(extent, row->extent);
    }
    return header->markers > 0 || header->filled + most_numbers <= MAX(extent, header->extent) ||
           (sample->width == 1 && !sample_is_numeric(sample, sample->start + 1));
}

static bool guess_header(struct guesser *guesser, struct layout *layout)
{
    const struct sample *sample = &guesser->sample;
    const struct sample_row *first = &sample->rows[sample->start];
    struct upload *upload = guesser->upload;
    uint64_t line = first->position.line;
    if (sample_is_header(sample, sample->start)) {
        layout->has_header = true;
        if (header_may_be_data(sample))
            upload_warn(upload,
                        "line %" PRIu64 " was taken as the header; if it is data, add "
                        "header=false",
                        line);
    } else if (!sample_has_numbers(sample, sample->start) && first->markers < first->filled) {
        layout->has_header = layout->width > 1;
        upload_warn(
            upload, "all is text, so line %" PRIu64 " was taken as %s; if not, add header=%s", line,
            layout->has_header ? "the header" : "data", layout->has_header ? "false" : "true");
    } else if (sample->start == 0 && sample->last_comment.line + 1 == line && line > 1 &&
               !layout->one_line && guesser->options->comments == CHOICE_OPEN) {
        return find_commented_header(guesser, layout);
    }
    return true;
}

static void note_skipped_lines(const struct guesser *guesser, struct layout *layout)
{
    const struct sample *sample = &guesser->sample;
    layout->skipped_lines = layout->start.line - 1;
    bool skipped_comment = sample->last_comment.line && guesser->options->comments == CHOICE_OPEN &&
                           layout->start.line > guesser->top.line;
    if (sample->start > 0 || skipped_comment)
        upload_warn(guesser->upload,
                    "the table was taken to start on line %" PRIu64 ", below %s; to read from the "
                    "top, add %s",
                    layout->start.line, sample->start > 0 ? "a title" : "comments",
                    sample->start > 0 ? "skip=0" : "comments=false");
}

static bool guess(struct guesser *guesser, struct layout *layout)
{
    const struct options *options = guesser->options;
    const struct sample *sample = &guesser->sample;
    *layout = (struct layout){.delimiter = options->delimiter};
    if (!find_top(guesser, &layout->delimiter))
        return false;
    bool delimiter_given = layout->delimiter;
    if ((!delimiter_given && !guess_delimiter(guesser, &layout->delimiter)) ||
        !take_sample(guesser, layout->delimiter))
        return false;
    layout->width = sample->width;
    layout->start = sample->count > 0 ? sample->rows[sample->start].position : guesser->top;
    layout->has_header = options->header == CHOICE_YES && sample->count > 0;
    layout->one_line = !layout->has_header && sample_is_one_line(sample);
    if (sample->count == 0)
        return true;
    if (options->header == CHOICE_OPEN && !guess_header(guesser, layout))
        return false;
    if (!delimiter_given)
        doubt_delimiter(guesser, layout);
    note_skipped_lines(guesser, layout);
    return true;
}

bool layout_guess(struct upload *upload, const struct spool *text, struct layout *layout)
{
    struct guesser guesser = {.upload = upload, .options = &upload->options, .text = text};
    return guess(&guesser, layout);
}
