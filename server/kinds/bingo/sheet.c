#include "kinds/bingo/sheet.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"
#include "codecs/number.h"
#include "engine/output.h"

#define INSPECTED_WORD_BYTES (4 * MIB) /* at most; opening a text column checks all its words */

void sheet_allow_blanks(struct job *job, const char *field)
{
    struct input *inputs;
    for (size_t i = job_inputs(job, field, &inputs); i-- > 0;)
        inputs[i].may_be_missing = true;
}

void sheet_open(struct sheet *sheet, const struct job *job, const char *field)
{
    struct input *inputs;
    size_t count = job_inputs(job, field, &inputs);
    *sheet = (struct sheet){0};
    for (struct input *input = inputs; input < inputs + count; input++) {
        uint32_t step = MAX(input->info.width, 1);
        for (uint32_t i = 0; i < step && sheet->width + i < SHEET_MOST_COLUMNS; i++)
            sheet->columns[sheet->width + i] =
                (struct sheet_column){.input = input, .offset = i, .step = step};
        sheet->width += step;
        sheet->rows = input->info.rows;
    }
}

void sheet_turn_lone_column(struct sheet *sheet)
{
    if (sheet->width != 1 || sheet->rows < 2 || sheet->rows > SHEET_MOST_COLUMNS)
        return;
    struct input *input = sheet->columns[0].input;
    *sheet = (struct sheet){.width = sheet->rows, .rows = 1};
    for (uint32_t i = 0; i < sheet->width; i++)
        sheet->columns[i] = (struct sheet_column){.input = input, .offset = i, .is_turned = true};
}

/* How many of its input's rows hold so many of the sheet's. */
static uint64_t count_rows(const struct sheet_column *column, uint64_t rows)
{
    return column->is_turned ? column->input->info.rows : rows;
}

bool sheet_is_at_hand(const struct sheet *sheet)
{
    uint64_t word_bytes = 0;
    for (uint64_t i = 0; i < sheet->width; i++) {
        if (!input_is_at_hand(sheet->columns[i].input))
            return false;
        word_bytes += sheet->columns[i].input->info.word_bytes;
    }
    return word_bytes <= INSPECTED_WORD_BYTES;
}

bool sheet_inspect(struct sheet *sheet, struct error *error)
{
    for (struct sheet_column *each = sheet->columns; each < sheet->columns + sheet->width; each++) {
        const struct column *column = input_inspect(each->input, error);
        each->elements = column ? column_rows(column, 0, column->info.rows, error) : NULL;
        if (!each->elements)
            return false;
        if (column_has_validity(&column->info) &&
            !(each->validity = column_validity(column, 0, column->info.rows, error)))
            return false;
        if (column->info.dtype == DTYPE_TEXT && !column_dictionary(column, &each->words, error))
            return false;
    }
    return true;
}

bool sheet_read_block(struct run *run, struct sheet *sheet, uint64_t first, uint64_t count)
{
    sheet->first_row = first;
    for (struct sheet_column *each = sheet->columns; each < sheet->columns + sheet->width; each++) {
        each->elements = each->offset > 0
                             ? each[-1].elements
                             : input_rows(run, each->input, first, count_rows(each, count));
        const struct dictionary *words =
            each->input->info.dtype == DTYPE_TEXT ? input_dictionary(run, each->input) : NULL;
        if (words)
            each->words = *words;
        each->first_row = first;
        each->validity = each->offset > 0 ? each[-1].validity : input_validity(run, each->input);
    }
    return run_ok(run);
}

static bool is_missing(const struct sheet_column *column, uint64_t row)
{
    uint64_t bit = column->is_turned ? column->offset : column->first_row + row;
    return column->validity && !validity_has(column->validity, bit);
}

static union scalar value_at(const struct sheet_column *column, uint64_t row)
{
    return dtype_load(column->input->info.dtype, column->elements,
                      row * column->step + column->offset);
}

/* Without spaces at either end. */
static const char *word_at(const struct sheet_column *column, uint64_t row, size_t *length)
{
    const char *word = dictionary_word(&column->words, (uint32_t)value_at(column, row).u, length);
    while (*length > 0 && word[*length - 1] == ' ')
        --*length;
    for (; *length > 0 && *word == ' '; word++)
        --*length;
    return word;
}

static uint8_t cell_at(const struct sheet_column *column, uint64_t row)
{
    enum dtype dtype = column->input->info.dtype;
    union scalar value = value_at(column, row);
    if (is_missing(column, row))
        return CELL_BLANK;
    if (dtype == DTYPE_TEXT) {
        size_t length;
        const char *word = word_at(column, row, &length);
        if (length == 0)
            return CELL_BLANK;
        if (!number_scan_as(word, length, '.', DTYPE_UINT64, &value))
            return CELL_OTHER;
    } else if (dtype_is_float(dtype)) {
        if (isnan(value.f))
            return CELL_BLANK;
        if (!number_convert((struct number){DTYPE_FLOAT64, value}, DTYPE_UINT64, &value))
            return CELL_OTHER;
    } else if (!dtype_is_integer(dtype)) {
        return CELL_OTHER;
    }
    return (uint8_t)MIN(value.u, CELL_OTHER);
}

/*
 * Nearly all of a large table is a file's int64 or a matrix's bytes, which have their own loops. A
 * missing value is 0 there, as a blank is.
 */
void sheet_get_cells(const struct sheet *sheet, uint64_t first, size_t count,
                     uint8_t cells[][SHEET_MOST_COLUMNS])
{
    for (uint64_t i = 0; i < sheet->width; i++) {
        const struct sheet_column *column = &sheet->columns[i];
        size_t step = column->step, start = first * step + column->offset;
        if (column->input->info.dtype == DTYPE_UINT8) {
            const uint8_t *bytes = column->elements;
            for (size_t row = 0; row < count; row++)
                cells[row][i] = bytes[start + row * step];
        } else if (column->input->info.dtype == DTYPE_INT64) {
            const uint64_t *integers = column->elements;
            for (size_t row = 0; row < count; row++)
                cells[row][i] = (uint8_t)MIN(integers[start + row * step], CELL_OTHER);
        } else {
            for (size_t row = 0; row < count; row++)
                cells[row][i] = cell_at(column, first + row);
        }
    }
}

void sheet_show_cell(const struct sheet_column *column, uint64_t row, char shown[SHEET_SHOWN_SIZE])
{
    enum dtype dtype = column->input->info.dtype;
    size_t length = 0;
    bool has_word = dtype == DTYPE_TEXT && !is_missing(column, row);
    const char *word = has_word ? word_at(column, row, &length) : NULL;
    uint8_t cell = cell_at(column, row);
    length = MIN(length, SHEET_SHOWN_SIZE - 3);
    while (length > 0 && !utf8_valid(word, length))
        length--;
    if (length > 0)
        snprintf(shown, SHEET_SHOWN_SIZE, "\"%.*s\"", (int)length, word);
    else if (cell == CELL_BLANK)
        snprintf(shown, SHEET_SHOWN_SIZE, "%s",
                 dtype_is_integer(dtype) && !is_missing(column, row) ? "0" : "a blank");
    else if (cell != CELL_OTHER)
        snprintf(shown, SHEET_SHOWN_SIZE, "%u", cell);
    else if (dtype_is_number(dtype))
        number_format(dtype, value_at(column, row), shown);
    else
        snprintf(shown, SHEET_SHOWN_SIZE, "a %s", dtype_name(dtype));
}

bool sheet_output(struct run *run, const struct sheet *sheet, const struct sheet_column *column,
                  struct job *job, const char *output)
{
    if (column && column->input->info.missing == column_elements(&column->input->info))
        column = NULL; /* such as a delimiter at the end of each line makes */
    struct output_form *form = output_form(job, output);
    if (column && column->input->info.width > 0)
        form->dtype = column->input->info.dtype; /* `like` would give it the array's width too */
    else if (column)
        form->like = column->input;
    if (column && form->like && column->validity && !column->is_turned) {
        struct device_column loaded = input_load(run, column->input, 0, sheet->rows);
        loaded.name = output;
        return output_column(run, job, loaded);
    }
    size_t size = dtype_size(output_type(form).dtype);
    char *rows = run_host_alloc(run, sheet->rows, size);
    const char *elements =
        column ? input_rows(run, column->input, 0, column->input->info.rows) : NULL;
    for (uint64_t row = 0; row < sheet->rows && run_ok(run); row++) {
        const void *element =
            elements ? elements + (row * column->step + column->offset) * size : (const void *)&row;
        memcpy(rows + row * size, element, size);
    }
    return output_rows(run, job, output, rows, sheet->rows);
}
