#include "table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/utf8.h"
#include "base/util.h"
#include "outcome.h"

/* In a terminal's columns, of which an accent may take none and an ideograph two. */
static int width_of(const char *text)
{
    int width = 0;
    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = L'?';
        size_t length = mbrtowc(&character, text, left, &(mbstate_t){0});
        length = length > left ? 1 : length;
        width += abs(wcwidth(character));
        text += length;
        left -= length;
    }
    return width;
}

void table_add_column(struct table *table, const char *title, bool is_numeric)
{
    table->columns = must(reallocarray(table->columns, table->count + 1, sizeof *table->columns));
    table->columns[table->count] = (struct table_column){.is_numeric = is_numeric};
    table_add_text(table, table->count++, title, strlen(title));
}

static void end_cell(struct table_column *column, size_t start)
{
    int width = width_of(must_text(&column->cells) + start);
    column->width = MAX(column->width, width);
    bytes_putc(&column->cells, '\0');
}

void table_add_text(struct table *table, size_t column, const char *text, size_t length)
{
    size_t start = table->columns[column].cells.length;
    utf8_escape(&table->columns[column].cells, text, length, false);
    end_cell(&table->columns[column], start);
}

void table_add_node(struct table *table, size_t column, const cJSON *node)
{
    size_t start = table->columns[column].cells.length;
    node_put(&table->columns[column].cells, node);
    end_cell(&table->columns[column], start);
}

static void print_row(struct table *table)
{
    int owed = 0; /* spaces, which are printed only if something follows them */
    for (struct table_column *column = table->columns; column < table->columns + table->count;
         column++) {
        const char *cell = must_text(&column->cells) + column->printed;
        int padding = column->width - width_of(cell);
        column->printed = MIN(column->printed + strlen(cell) + 1, column->cells.length);
        owed += column->is_numeric ? padding : 0;
        if (cell[0])
            printf("%*s%s", owed, "", cell);
        owed = (cell[0] ? 0 : owed) + (column->is_numeric ? 0 : padding) + 2;
    }
    putchar('\n');
}

void table_flush(struct table *table)
{
    while (table->count > 0 && table->columns[0].printed < table->columns[0].cells.length)
        print_row(table);
    for (size_t i = 0; i < table->count; i++) {
        bytes_free(&table->columns[i].cells);
        table->columns[i].printed = 0;
    }
}

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        bytes_free(&table->columns[i].cells);
    free(table->columns);
}

void table_print_list(const cJSON *list, const struct table_field *fields)
{
    struct table table = {0};
    const cJSON *item;
    for (size_t i = 0; fields[i].title; i++) {
        table_add_column(&table, fields[i].title, fields[i].is_numeric);
        cJSON_ArrayForEach (item, list)
            table_add_node(&table, i, node_at(item, fields[i].path));
    }
    table_flush(&table);
    table_free(&table);
}
