/* A line for each row. A table's names come first. */
#include <string.h>

#include "codecs/export_column.h"
#include "codecs/number.h"

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text. */
static void put_text(struct bytes *out, const char *text, size_t length)
{
    size_t blanks = 0;
    while (blanks < length && is_one_of(text[blanks], " \t\r\n"))
        blanks++;
    bool is_formula = (blanks < length && is_one_of(text[blanks], "=+-@")) ||
                      (blanks > 0 && is_one_of(text[0], "\t\r"));
    bool quoted = length == 0 || blanks > 0 || text[0] == '#' || text[length - 1] == ' ';
    for (size_t i = 0; i < length && !quoted; i++)
        quoted = is_one_of(text[i], ",;|\"\t\r\n");
    bytes_append(out, "\"", quoted);
    bytes_append(out, "'", is_formula);
    for (const char *quote; (quote = memchr(text, '"', length));) {
        size_t through = (size_t)(quote + 1 - text);
        bytes_append(out, text, through);
        bytes_putc(out, '"');
        text += through;
        length -= through;
    }
    bytes_append(out, text, length);
    bytes_append(out, "\"", quoted);
}

static bool put_row(struct export_column *column, struct bytes *out, struct error *error)
{
    const struct column_info *info = &column->stored->info;
    if (info->dtype == DTYPE_TEXT) {
        size_t length;
        const char *text = export_column_take_text(column, &length, error);
        if (text)
            put_text(out, text, length);
        return text != NULL;
    }
    const void *row = export_column_take_rows(column, &(uint64_t){1}, error);
    if (!row)
        return false;
    for (size_t i = 0; i < MAX(info->width, 1); i++) {
        char text[NUMBER_TEXT_SIZE];
        if (i > 0)
            bytes_putc(out, ',');
        bytes_append(out, text, number_format(info->dtype, dtype_load(info->dtype, row, i), text));
    }
    return true;
}

static void put_names(const struct export *export, struct bytes *out)
{
    for (size_t i = 0; i < export->count; i++) {
        put_text(out, export->columns[i].name, strlen(export->columns[i].name));
        bytes_putc(out, i + 1 < export->count ? ',' : '\n');
    }
}

static bool step(struct export *export, struct bytes *out, struct error *error)
{
    struct export_column *column = &export->columns[export->at];
    if (!export->started && export->is_table)
        put_names(export, out);
    export->finished = export->count == 0 || column->row == column->end;
    if (export->finished)
        return true;
    if (!put_row(column, out, error))
        return false;
    if (++export->at == export->count)
        export->at = 0;
    bytes_putc(out, export->at > 0 ? ',' : '\n');
    return true;
}

static bool check(const struct export_request *request, struct error *error)
{
    for (size_t i = 0; i < request->count; i++) {
        const struct column_info *info = &request->columns[i].info;
        if (info->rows != request->columns[0].info.rows)
            return export_refuse_table(request, "CSV needs columns of one length", error);
        if (request->is_table && info->width > 0)
            return export_refuse_table(request, "a CSV table cannot hold a 2-D column", error);
    }
    return true;
}

const struct export_format export_csv = {
    .name = "csv",
    .content_type = "text/csv; charset=utf-8",
    .check = check,
    .step = step,
};
