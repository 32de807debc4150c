#include "ingest/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codecs/number.h"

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
    char name[IMPORT_MAX_NAME_BYTES + NUMBER_TEXT_SIZE];
    snprintf(name, sizeof name, "%s", stem);
    while (find_name(table, name) < table->count) {
        *number = MAX(*number + 1, 2);
        snprintf(name, sizeof name, "%s_%zu", stem, *number);
    }
    free(table->names[index]);
    table->names[index] = strdup(name);
    return table->names[index] || error_memory(import->error);
}

bool names_complete(struct import *import)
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

bool names_find_dtypes(struct import *import, struct given_dtype *dtypes)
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

void names_expect_codes(const struct import *import, struct given_dtype *dtypes)
{
    const struct bytes *names = import->request->code_columns;
    for (size_t at = 0; names && at < names->length; at += strlen(names->data + at) + 1) {
        bool is_lone = !names->data[at] && import->ingested->count == 1;
        size_t index = is_lone ? 0 : find_name(import->ingested, names->data + at);
        if (index < import->ingested->count && !dtypes[index].given)
            dtypes[index] = (struct given_dtype){true, true, DTYPE_TEXT};
    }
}
