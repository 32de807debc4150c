#include "ingest/csv/header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/csv/cell.h"

enum {
    MAX_NAME_BYTES = 1000
};

/* A name that a spreadsheet wrapped over two lines is easier to ask for on one. */
static char *copy_name(const struct cell *cell)
{
    char *name = strndup(cell->text, cell->length), *out = name;
    for (size_t i = 0; name && i < cell->length; i++) {
        if ((unsigned char)name[i] >= ' ')
            *out++ = name[i];
        else if (out > name && out[-1] != ' ')
            *out++ = ' ';
    }
    if (name)
        *out = '\0';
    return name;
}

static bool read_names(struct import *import, struct delimited *reader, size_t first)
{
    struct ingested *table = import->ingested;
    uint64_t line = reader->line;
    struct cell cell = {0};
    for (size_t i = first; !cell.ends_row; i++) {
        if (!delimited_read_cell(reader, &cell, import->error))
            return false;
        struct cell name = cell_trim(cell);
        if (name.length == 0)
            continue;
        if (i >= table->count || name.length > MAX_NAME_BYTES)
            return error_at(import->error, ERROR_BAD_FILE, "header",
                            "the header on line %" PRIu64 " has %s; if it is data, add "
                            "?header=false, and if it is a title, ?skip=%" PRIu64,
                            line, i >= table->count ? "too many names" : "an overlong name", line);
        table->names[i] = copy_name(&name);
        if (!table->names[i])
            return error_memory(import->error);
    }
    return true;
}

bool header_read(struct import *import, const struct csv_layout *layout, struct text_position *data)
{
    struct delimited reader;
    delimited_open(&reader, &import->text, layout->start, layout->delimiter, layout->quotes);
    bool ok = layout->has_header ? read_names(import, &reader, layout->has_row_names) : true;
    *data = delimited_position(&reader);
    delimited_close(&reader);
    return ok;
}

bool header_is_repeated(const struct csv_layout *layout, const char *line)
{
    const char *key = layout->header_key;
    for (;; line++) {
        if (*line == '"' || *line == ' ')
            continue;
        if (*key == '\0' || *line != *key)
            break;
        key++;
    }
    if (*key != '\0' || key == layout->header_key)
        return false;
    return *line == '\n' || *line == '\r' || *line == '\0' ||
           key - layout->header_key == HEADER_KEY_BYTES;
}

/* The first column of that name; `count` if there is none. */
static size_t find_name(const struct ingested *table, const char *name)
{
    size_t index = 0;
    while (index < table->count && (!table->names[index] || strcmp(table->names[index], name) != 0))
        index++;
    return index;
}

/* `number` is the last that the stem has been given, so that many repeats are not each a search. */
static bool give_free_name(struct import *import, size_t index, const char *stem, size_t *number)
{
    struct ingested *table = import->ingested;
    char name[MAX_NAME_BYTES + NUMBER_TEXT_SIZE];
    snprintf(name, sizeof name, "%s", stem);
    while (find_name(table, name) < table->count) {
        *number = MAX(*number + 1, 2);
        snprintf(name, sizeof name, "%s_%zu", stem, *number);
    }
    free(table->names[index]);
    table->names[index] = strdup(name);
    return table->names[index] || error_memory(import->error);
}

bool header_complete_names(struct import *import)
{
    struct ingested *table = import->ingested;
    size_t numbers[IMPORT_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < table->count; i++) {
        char position[NUMBER_TEXT_SIZE];
        bool named = table->names[i] && table->names[i][0];
        size_t first = named ? find_name(table, table->names[i]) : i;
        if (named && first == i)
            continue;
        snprintf(position, sizeof position, "%zu", i + 1);
        if (!give_free_name(import, i, named ? table->names[i] : position, &numbers[first]))
            return false;
        if (named)
            import_warn(import, "column %zu repeats a name, and is called \"%.200s\"", i + 1,
                        table->names[i]);
    }
    return true;
}

static bool refuse_column(struct import *import, const struct ingest_option *option)
{
    const struct ingested *table = import->ingested;
    struct bytes names = {0};
    for (size_t i = 0; i < table->count; i++)
        bytes_printf(&names, "%s%s", i > 0 ? ", " : "", table->names[i]);
    error_fill(import->error, ERROR_INVALID_REQUEST, option->name,
               "the file has no column \"%.100s\"; give a position from 1, or one of: %s",
               options_column(option), names.data ? names.data : "");
    bytes_free(&names);
    return false;
}

bool header_find_dtypes(struct import *import, struct given_dtype *dtypes)
{
    const struct ingest_request *request = import->request;
    const struct ingested *table = import->ingested;
    for (size_t i = 0; i < table->count; i++)
        dtypes[i] = (struct given_dtype){.given = import->options.has_dtype,
                                         .dtype = import->options.dtype};
    for (size_t i = 0; i < request->option_count; i++) {
        const char *column = options_column(&request->options[i]);
        if (!column)
            continue;
        size_t index = find_name(table, column);
        if (index == table->count && strncmp(column, "# ", 2) == 0)
            index = find_name(table, column + 2); /* as a commented header spelled it */
        union scalar position;
        if (index == table->count &&
            number_scan_as(column, strlen(column), '.', DTYPE_UINT16, &position))
            index = position.u - 1;
        if (index >= table->count)
            return refuse_column(import, &request->options[i]);
        dtypes[index] = (struct given_dtype){.given = true, .by_column = true};
        dtype_parse(request->options[i].value, &dtypes[index].dtype);
    }
    return true;
}
