#include "ingest/ingest.h"

#include <stdlib.h>

#include "ingest/arrow/arrow.h"
#include "ingest/binary.h"
#include "ingest/csv/csv.h"
#include "ingest/foreign.h"
#include "ingest/json.h"
#include "ingest/jsonl.h"
#include "ingest/npz.h"
#include "ingest/text.h"

/* Recognition tries them in this order. */
static const struct import_reader readers[] = {
    {.name = "npy", .recognise = binary_is_npy, .read = binary_read_npy},
    {.name = "npz", .recognise = npz_recognise, .read = npz_read, .has_columns = true},
    {.name = "jsonl",
     .recognise = jsonl_recognise,
     .read = jsonl_read,
     .is_text = true,
     .has_columns = true},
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
    if (import->compression)
        import_report(import, "compression", import->compression->name);
    import_report(import, "format", reader->name);
    if (import->options.csv_option && !reader->is_delimited)
        import_warn(import, "%.200s was ignored: it is for delimited text, and this is %s",
                    import->options.csv_option, reader->name);
    if (import->options.column_option && !reader->has_columns)
        import_warn(import, "%.200s was ignored: it is for tables, and this is %s",
                    import->options.column_option, reader->name);
    if (import->options.dates && !import->options.names_times)
        import_warn(import, "dates was ignored: it is for columns that are named as dates, as by "
                            "dtype.COLUMN=date or dtype.COLUMN=timestamp");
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

static bool read_inflated(struct import *import, const struct compression *compression,
                          bool (*read)(struct import *import))
{
    struct import_source compressed = import->source;
    struct stream *inflated = compression->open(&compressed.stream, import->error);
    if (!inflated)
        return false;
    import->compression = compression;
    bool ok = source_open(&import->source, inflated, import->request->max_bytes, import->error);
    if (ok)
        ok = read(import);
    compression->close(inflated);
    return ok;
}

static const struct compression *compression_of_file(const struct import *import)
{
    const struct import_options *options = &import->options;
    const struct compression *gzip = compression_find("gzip");
    if (options->gzip == CHOICE_YES && import->request->coding != gzip)
        return gzip;
    if (options->format && options->format->is_bare)
        return NULL; /* bare numbers can start with any bytes */
    const struct compression *found =
        compression_recognise(import->source.head, import->source.head_length);
    return found == gzip && options->gzip == CHOICE_NO ? NULL : found;
}

static bool read_file(struct import *import)
{
    const struct compression *compression = compression_of_file(import);
    return compression ? read_inflated(import, compression, read_plain) : read_plain(import);
}

static bool read_body(struct import *import)
{
    const struct ingest_request *request = import->request;
    if (!options_parse(&import->options, request, readers, import->error))
        return false;
    if (!source_open(&import->source, request->body, request->max_bytes, import->error))
        return false;
    if (!(request->coding ? read_inflated(import, request->coding, read_file) : read_file(import)))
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
