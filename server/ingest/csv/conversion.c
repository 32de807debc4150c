#include "ingest/csv/conversion.h"

#include <string.h>

static bool convert_bool(const struct cell *cell, union scalar *value)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (cell->length == strlen(words[i]) &&
            strncasecmp(cell->text, words[i], cell->length) == 0) {
            value->u = i % 2;
            return true;
        }
    }
    return false;
}

static bool agrees_on_zone(const struct column_info *type, struct moment moment)
{
    return moment.has_zone == (type->time_zone[0] != '\0');
}

static bool convert_time(const struct csv_column *column, const struct cell *cell,
                         union scalar *value)
{
    struct moment moment;
    return saved_date_parse(cell->text, cell->length, column->date_order, &moment) &&
           agrees_on_zone(&column->time, moment) && moment_convert(moment, &column->time, value);
}

enum conversion_outcome conversion_apply(const struct csv_column *column, const struct cell *cell,
                                         union scalar *value)
{
    enum dtype dtype = column->guess.dtype;
    if (column->marks_missing && cell_is_missing(cell))
        return CONVERTED_TO_MISSING;
    bool fits;
    if (dtype == DTYPE_BOOL)
        fits = convert_bool(cell, value);
    else if (dtype_is_time(dtype))
        fits = convert_time(column, cell, value);
    else
        fits = cell_convert(cell, column->guess.mark, dtype, value);
    return fits ? CONVERTED : NOT_CONVERTED;
}

void conversion_drop_writer(struct csv_column *column)
{
    column_writer_abort(column->writer);
    column->writer = NULL;
}

const struct csv_column *conversion_find_misfit(const struct csv_column *columns, size_t count)
{
    const struct csv_column *first = NULL;
    for (const struct csv_column *column = columns; column < columns + count; column++) {
        if (column->misfit.line && (!first || column->misfit.line < first->misfit.line))
            first = column;
    }
    return first;
}

/* What to do about the cell, and the type that would take it as it is. */
struct mend {
    const char *advice, *dtype;
};

static const char *mend_spelling(const struct cell *cell)
{
    enum date_order order = saved_date_find_order(cell->text, cell->length, &(bool){0});
    if (order == DATE_DAY_FIRST)
        return "its day comes first, and the column is read as by dates=mdy, so mend one or the "
               "other";
    if (order == DATE_MONTH_FIRST)
        return "its month comes first, and the column is read as by dates=dmy, so mend one or the "
               "other";
    return "write it in ISO 8601, as 2024-12-31 or 2024-12-31T23:59:30.250";
}

static struct mend mend_time(const struct csv_column *column, const struct cell *cell)
{
    const struct column_info *type = &column->time;
    struct moment moment;
    if (!saved_date_parse(cell->text, cell->length, column->date_order, &moment))
        return (struct mend){mend_spelling(cell), "text"};
    if (type->dtype == DTYPE_DATE)
        return (struct mend){"mend the cell", moment.has_time ? "timestamp" : "text"};
    if (!agrees_on_zone(type, moment))
        return (struct mend){"give a zone to all of the column's times or to none", "text"};
    return (struct mend){"give the column's times fewer decimals (nine span only the years 1678 to "
                         "2261)",
                         "text"};
}

static struct mend find_mend(const struct csv_column *column, const struct cell *cell)
{
    if (dtype_is_time(column->guess.dtype))
        return mend_time(column, cell);
    if (column->guess.dtype == DTYPE_BOOL)
        return (struct mend){"write true or false, 1 or 0, or yes or no", "text"};
    if (cell_is_missing(cell))
        return (struct mend){"allow missing cells by naming the column, as in ?dtype.1=int64",
                             "float64"};
    return (struct mend){"mend the cell", cell_is_number(cell) ? "float64" : "text"};
}

bool conversion_refuse(const struct csv_column *column, const struct csv_layout *layout,
                       struct error *error)
{
    const struct example *misfit = &column->misfit;
    bool may_be_header = misfit->line == layout->start.line && !layout->one_line;
    char field[sizeof error->field] = "dtype";
    if (layout_columns(layout) > 1)
        snprintf(field, sizeof field, COLUMN_DTYPE_PREFIX "%s", column->name);
    struct cell cell = {.text = misfit->text, .length = strlen(misfit->text)};
    struct mend mend = find_mend(column, &cell);
    return error_at(error, ERROR_BAD_FILE, field,
                    AT_EXAMPLE ", which %s cannot hold; %s%s, or add ?%.100s=%s",
                    EXAMPLE(column->name, *misfit), dtype_name(column->guess.dtype),
                    may_be_header ? "add ?header=true if that line is the header, " : "",
                    mend.advice, field, mend.dtype);
}
