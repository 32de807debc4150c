/* An array is a list, and a table an object of lists. */
#include "codecs/export_column.h"
#include "codecs/json.h"

static void put_element(struct bytes *out, const struct column_info *info, const void *row,
                        size_t index)
{
    union scalar value = dtype_load(info->dtype, row, index);
    char text[MOMENT_TEXT_SIZE];
    if (dtype_is_number(info->dtype))
        json_put_number(out, info->dtype, value);
    else if (dtype_is_time(info->dtype))
        json_put_text(out, text, export_spell(info, value, text));
    else
        bytes_append(out, text, export_spell(info, value, text));
}

static bool put_row(struct export_column *column, struct bytes *out, struct error *error)
{
    const struct column_info *info = &column->stored->info;
    bool is_missing;
    if (!export_column_skip_missing(column, &is_missing, error))
        return false;
    if (is_missing) {
        bytes_puts(out, "null");
        return true;
    }
    if (info->dtype == DTYPE_TEXT) {
        size_t length;
        const char *text = export_column_take_text(column, &length, error);
        if (text)
            json_put_text(out, text, length);
        return text != NULL;
    }
    const void *row = export_column_take_rows(column, &(uint64_t){1}, error);
    if (!row)
        return false;
    if (info->width == 0) {
        put_element(out, info, row, 0);
        return true;
    }
    for (size_t i = 0; i < info->width; i++) {
        bytes_putc(out, i == 0 ? '[' : ',');
        put_element(out, info, row, i);
    }
    bytes_putc(out, ']');
    return true;
}

static void open_list(const struct export *export, struct bytes *out)
{
    if (export->is_table) {
        bytes_putc(out, export->at == 0 ? '{' : ',');
        json_put_string(out, export->columns[export->at].name);
        bytes_putc(out, ':');
    }
    bytes_putc(out, '[');
}

static bool step(struct export *export, struct bytes *out, struct error *error)
{
    if (export->at == export->count) {
        if (export->is_table)
            bytes_puts(out, export->count > 0 ? "}" : "{}");
        export->finished = true;
        return true;
    }
    struct export_column *column = &export->columns[export->at];
    if (column->row == column->first)
        open_list(export, out);
    else
        bytes_putc(out, ',');
    if (column->row < column->end && !put_row(column, out, error))
        return false;
    if (column->row == column->end) {
        bytes_putc(out, ']');
        export->at++;
    }
    return true;
}

const struct export_format export_json = {
    .name = "json",
    .content_type = "application/json",
    .step = step,
};
