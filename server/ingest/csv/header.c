#include "ingest/csv/header.h"

#include <inttypes.h>
#include <string.h>

#include "ingest/csv/cell.h"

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
        if (i >= table->count || name.length > IMPORT_MAX_NAME_BYTES)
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
