/* A format that an upload can have. A new one needs a file, and a row in ingest.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct import;

/* A list of these ends with one that has no name. */
struct import_reader {
    const char *name; /* as ?format= and the description spell it */
    /* Given the first 4 KiB, with a NUL after them. NULL for a format that has no mark. */
    bool (*recognise)(const char *head, size_t length);
    bool (*read)(struct import *import);

    bool is_text;      /* is recognised in, and read from, import->text rather than the source */
    bool is_delimited; /* takes the options for delimited text, and any text that no other knows */
    bool has_columns;  /* takes dtype.COLUMN */
    bool is_bare;      /* has no header, so the options must give its type and may give its width */
};
