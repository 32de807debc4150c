#include "ingest/import.h"

#include <stdio.h>
#include <stdlib.h>

#include "codecs/json.h"

enum {
    MAX_WARNINGS = 20
};

bool import_make_columns(struct import *import, size_t count)
{
    struct ingested *ingested = import->ingested;
    ingested->columns = calloc(count, sizeof *ingested->columns);
    ingested->names = calloc(count, sizeof *ingested->names);
    if (!ingested->columns || !ingested->names)
        return error_memory(import->error);
    ingested->count = count;
    return true;
}

void import_start_over(struct import *import, size_t reported)
{
    struct ingested *ingested = import->ingested;
    for (size_t i = 0; i < ingested->count; i++)
        free(ingested->names[i]);
    free(ingested->columns);
    free(ingested->names);
    *ingested = (struct ingested){.report = ingested->report};
    bytes_resize(&ingested->report, reported);
    bytes_free(&import->warnings);
    import->warning_count = 0;
}

void import_report(struct import *import, const char *name, const char *text)
{
    struct bytes *report = &import->ingested->report;
    bytes_printf(report, "\"%s\":", name);
    json_put_string(report, text);
    bytes_putc(report, ',');
}

void import_warn(struct import *import, const char *format, ...)
{
    if (import->warning_count++ >= MAX_WARNINGS)
        return;
    char text[sizeof import->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bytes_append(&import->warnings, ",", import->warning_count > 1);
    json_put_string(&import->warnings, text);
}

bool import_finish_report(struct import *import)
{
    struct bytes *report = &import->ingested->report;
    bytes_puts(report, "\"warnings\":[");
    bytes_append(report, import->warnings.data, import->warnings.length);
    if (import->warning_count > MAX_WARNINGS)
        bytes_printf(report, ",\"and %zu more\"", import->warning_count - MAX_WARNINGS);
    bytes_putc(report, ']');
    if (!bytes_check(&import->warnings, import->error))
        return false;
    return bytes_check(report, import->error);
}
