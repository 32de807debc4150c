/* A line for each row. A table's names come first. */
#include <string.h>

#include "codecs/export_column.h"

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text. */
static void put_text(struct bytes *out, const char *text, size_t length, bool unguarded)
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
    bytes_append(out, "'", is_formula && !unguarded);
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

/* An empty line would be passed over, so a lone empty cell has quotes. */
static void put_missing(const struct export *export, const struct column_info *info,
                        struct bytes *out)
{
    for (size_t i = 1; i < info->width; i++)
        bytes_putc(out, ',');
    if (export->count == 1 && info->width <= 1)
        bytes_puts(out, "\"\"");
}

static bool put_row(const struct export *export, struct export_column *column, struct bytes *out,
                    struct error *error)
{
    const struct column_info *info = &column->stored->info;
    bool is_missing;
    if (!export_column_skip_missing(column, &is_missing, error))
        return false;
    if (is_missing) {
        put_missing(export, info, out);
        return true;
    }
    if (info->dtype == DTYPE_TEXT) {
        size_t length;
        const char *text = export_column_take_text(column, &length, error);
        if (text)
            put_text(out, text, length, export->unguarded);
        return text != NULL;
    }
    const void *row = export_column_take_rows(column, &(uint64_t){1}, error);
    if (!row)
        return false;
    for (size_t i = 0; i < MAX(info->width, 1); i++) {
        char text[MOMENT_TEXT_SIZE];
        if (i > 0)
            bytes_putc(out, ',');
        bytes_append(out, text, export_spell(info, dtype_load(info->dtype, row, i), text));
    }
    return true;
}

static void put_names(const struct export *export, struct bytes *out)
{
    for (size_t i = 0; i < export->count; i++) {
        put_text(out, export->columns[i].name, strlen(export->columns[i].name), export->unguarded);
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
    if (!put_row(export, column, out, error))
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
