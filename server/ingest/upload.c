#include "ingest/upload.h"

#include <stdio.h>
#include <stdlib.h>

#include "codecs/json.h"

enum {
    MAX_WARNINGS = 20
};

bool upload_make_columns(struct upload *upload, size_t count)
{
    struct ingested *ingested = upload->ingested;
    ingested->columns = calloc(count, sizeof *ingested->columns);
    ingested->names = calloc(count, sizeof *ingested->names);
    if (!ingested->columns || !ingested->names)
        return error_memory(upload->error);
    ingested->count = count;
    return true;
}

void upload_report(struct upload *upload, const char *name, const char *text)
{
    struct bytes *report = &upload->ingested->report;
    bytes_printf(report, "\"%s\":", name);
    json_put_string(report, text);
    bytes_putc(report, ',');
}

void upload_warn(struct upload *upload, const char *format, ...)
{
    if (upload->warning_count++ >= MAX_WARNINGS)
        return;
    char text[sizeof upload->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bytes_append(&upload->warnings, ",", upload->warning_count > 1);
    json_put_string(&upload->warnings, text);
}

bool upload_finish_report(struct upload *upload)
{
    struct bytes *report = &upload->ingested->report;
    bytes_puts(report, "\"warnings\":[");
    bytes_append(report, upload->warnings.data, upload->warnings.length);
    if (upload->warning_count > MAX_WARNINGS)
        bytes_printf(report, ",\"and %zu more\"", upload->warning_count - MAX_WARNINGS);
    bytes_putc(report, ']');
    return bytes_check(&upload->warnings, upload->error) && bytes_check(report, upload->error);
}
