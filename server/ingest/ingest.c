#include "ingest/ingest.h"

#include <stdlib.h>

#include "codecs/gzip.h"
#include "ingest/arrow/arrow.h"
#include "ingest/binary.h"
#include "ingest/csv/csv.h"
#include "ingest/foreign.h"
#include "ingest/json.h"
#include "ingest/text.h"

/* Recognition tries them in this order. */
static const struct import_reader readers[] = {
    {.name = "npy", .recognise = binary_is_npy, .read = binary_read_npy},
    {.name = "json", .recognise = json_is_upload, .read = json_read_upload, .is_text = true},
    {.name = "csv", .read = csv_read, .is_text = true, .is_delimited = true, .has_columns = true},
    {.name = "parquet",
     .recognise = arrow_is_parquet,
     .read = arrow_read_parquet,
     .has_columns = true},
    {.name = "arrow", .recognise = arrow_is_ipc, .read = arrow_read_ipc, .has_columns = true},
    {.name = "raw", .read = binary_read_raw, .is_bare = true},
    {0},
};

static const struct import_reader *recognise(const char *head, size_t length, bool is_text)
{
    for (const struct import_reader *reader = readers; reader->name; reader++) {
        if (reader->is_text == is_text && reader->recognise && reader->recognise(head, length))
            return reader;
    }
    return NULL;
}

/* Any text that is nothing else is taken to be delimited. */
static const struct import_reader *recognise_text(struct import *import)
{
    char head[4 * KIB] = {0};
    size_t length = MIN(spool_size(&import->text), sizeof head - 1);
    if (!spool_read(&import->text, 0, length, head, import->error))
        return NULL;
    const struct import_reader *reader = recognise(head, length, true);
    if (reader)
        return reader;
    if (!foreign_check_text(head, import->error))
        return NULL;
    for (reader = readers; !reader->is_delimited; reader++)
        continue;
    return reader;
}

static void report_format(struct import *import, const struct import_reader *reader)
{
    import_report(import, "format", reader->name);
    if (import->options.csv_option && !reader->is_delimited)
        import_warn(import, "%.200s was ignored: it is for delimited text, and this is %s",
                    import->options.csv_option, reader->name);
    if (import->options.column_option && !reader->has_columns)
        import_warn(import, "%.200s was ignored: it is for tables, and this is %s",
                    import->options.column_option, reader->name);
}

static bool read_text(struct import *import, const struct import_reader *reader,
                      const char *encoding)
{
    if (!reader)
        reader = recognise_text(import);
    if (!reader)
        return false;
    report_format(import, reader);
    import_report(import, "encoding", encoding);
    if (!reader->is_delimited && !text_complete(import, 0))
        return false;
    return reader->read(import);
}

static bool read_plain(struct import *import)
{
    const struct import_source *source = &import->source;
    const struct import_reader *reader = import->options.format;
    if (!reader)
        reader = recognise(source->head, source->head_length, false);
    if (!reader && !foreign_check(source, import->error))
        return false;
    if (!reader || reader->is_text)
        return text_read(import, reader, read_text);
    report_format(import, reader);
    return reader->read(import);
}

static bool read_gzipped(struct import *import)
{
    struct import_source compressed = import->source;
    struct stream *gzip = gzip_open(&compressed.stream, import->error);
    if (!gzip)
        return false;
    import_report(import, "compression", "gzip");
    bool ok = source_open(&import->source, gzip, import->request->max_bytes, import->error);
    if (ok)
        ok = read_plain(import);
    gzip_close(gzip);
    return ok;
}

static bool is_gzipped(const struct import *import)
{
    const struct import_options *options = &import->options;
    if (options->gzip != CHOICE_OPEN)
        return options->gzip == CHOICE_YES;
    if (options->format && options->format->is_bare)
        return false; /* bare numbers can start with any bytes */
    return source_starts_with(&import->source, GZIP_MAGIC);
}

static bool read_body(struct import *import)
{
    const struct ingest_request *request = import->request;
    if (!options_parse(&import->options, request, readers, import->error))
        return false;
    if (!source_open(&import->source, request->body, request->max_bytes, import->error))
        return false;
    if (!(is_gzipped(import) ? read_gzipped(import) : read_plain(import)))
        return false;
    return import_finish_report(import);
}

bool ingest_read(const struct ingest_request *request, struct ingested *ingested,
                 struct error *error)
{
    *ingested = (struct ingested){0};
    struct import import = {
        .request = request, .text.folder = request->folder, .ingested = ingested, .error = error};
    bool ok = read_body(&import);
    spool_clear(&import.text);
    bytes_free(&import.warnings);
    if (ok)
        return true;
    for (size_t i = 0; i < ingested->count; i++)
        column_remove_file(request->folder, ingested->columns[i].info.file);
    ingest_free(ingested);
    return false;
}

void ingest_free(struct ingested *ingested)
{
    for (size_t i = 0; i < ingested->count; i++) {
        column_close(&ingested->columns[i]);
        free(ingested->names[i]);
    }
    free(ingested->columns);
    free(ingested->names);
    bytes_free(&ingested->report);
    *ingested = (struct ingested){0};
}
