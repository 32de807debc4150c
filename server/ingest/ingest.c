/*
 * An upload is inflated if it is gzipped, and then known by its first bytes. Binary formats stream
 * straight into a column. Text is spooled, because its encoding and its columns' types can be told
 * only from all of it; memory use does not grow with the file, except for text's dictionaries.
 */
#include "ingest/ingest.h"

#include <stdlib.h>
#include <string.h>

#include "codecs/gzip.h"
#include "codecs/json_list.h"
#include "codecs/npy.h"
#include "ingest/upload.h"

#define SPACES " \t\r\n"

static void report_format(struct upload *upload, enum upload_format format)
{
    upload_report(upload, "format", options_format_names[format]);
    if (format != FORMAT_CSV && upload->options.csv_option)
        upload_warn(upload, "%.200s was ignored: it is for delimited text, and this is %s",
                    upload->options.csv_option, options_format_names[format]);
}

/* A table may start with a bracket too, as in "[id],[name]" or "{3F2504E0-...}". */
static bool guess_text_format(const struct spool *text, enum upload_format *format,
                              struct error *error)
{
    char head[4 * KIB] = {0};
    if (!spool_read(text, 0, MIN(spool_size(text), sizeof head - 1), head, error))
        return false;
    const char *first = head + strspn(head, SPACES);
    const char *second = *first ? first + 1 + strspn(first + 1, SPACES) : first;
    if (*first == '{' && *second && strchr("\"}", *second))
        return error_set(error, ERROR_UNSUPPORTED_FORMAT,
                         "the upload is a JSON object, or JSON Lines, which is not read; send one "
                         "list, such as [1, 2, 3], or a table as CSV");
    bool is_list = *first == '[' && (strchr("0123456789-\"'[]{", *second) || !strchr(second, ']') ||
                                     strchr(second, ']')[1] != ',');
    *format = is_list ? FORMAT_JSON : FORMAT_CSV;
    return true;
}

static bool read_json(struct upload *upload, const struct spool *text)
{
    const struct options *options = &upload->options;
    if (!upload_make_columns(upload, 1))
        return false;
    if (json_list_read_spool(text, options->has_dtype ? &options->dtype : NULL,
                             upload->request->folder, upload->ingested->columns, upload->error))
        return true;
    if (upload->error->code == ERROR_INVALID_JSON && options->format == FORMAT_UNKNOWN)
        return error_wrap(upload->error, "taken for JSON (if it is a table, add ?format=csv)");
    return false;
}

static bool spool_text(struct upload *upload, struct spool *text, enum encoding *encoding)
{
    struct source *source = &upload->source;
    char mark[sizeof(uint32_t)];
    size_t mark_length;
    enum encoding given = upload->options.encoding;
    *encoding = encoding_detect(source->head, source->head_length, &mark_length);
    if (given != ENCODING_UNKNOWN)
        *encoding = given;
    if (!source_read(source, mark, mark_length, &mark_length, upload->error) ||
        !source_spool(source, text, upload->error) ||
        !encoding_convert(text, encoding, upload->error))
        return false;
    if (*encoding == ENCODING_WINDOWS_1252 && given == ENCODING_UNKNOWN)
        upload_warn(upload, "the text is not UTF-8, and was read as Windows-1252; if its letters "
                            "come out wrong, save it as UTF-8");
    return true;
}

static bool warn_of_stripped_lines(struct upload *upload, const struct spool *text)
{
    struct cursor cursor;
    cursor_open(&cursor, text, 0);
    bool ok = cursor_fill(&cursor, upload->error);
    if (ok && !strpbrk(cursor.at, "\r\n"))
        upload_warn(upload, "the text has no line end, and came as curl -d sends it, which strips "
                            "them; send files with curl -T");
    cursor_close(&cursor);
    return ok;
}

static bool read_delimited(struct upload *upload, const struct spool *text)
{
    return (!upload->request->form_encoded || warn_of_stripped_lines(upload, text)) &&
           table_read(upload, text);
}

static bool read_text(struct upload *upload)
{
    struct spool text = {.folder = upload->request->folder};
    enum upload_format format = upload->options.format;
    enum encoding encoding;
    bool ok = spool_text(upload, &text, &encoding) &&
              (format != FORMAT_UNKNOWN || guess_text_format(&text, &format, upload->error));
    if (ok) {
        report_format(upload, format);
        upload_report(upload, "encoding", encoding_names[encoding]);
        ok = format == FORMAT_JSON ? read_json(upload, &text) : read_delimited(upload, &text);
    }
    spool_clear(&text);
    return ok;
}

static bool read_plain(struct upload *upload)
{
    enum upload_format format = upload->options.format;
    const struct source *source = &upload->source;
    if (format == FORMAT_UNKNOWN && source_starts_with(source, NPY_MAGIC))
        format = FORMAT_NPY;
    if (format == FORMAT_UNKNOWN && !foreign_check(source, upload->error))
        return false;
    if (format != FORMAT_NPY && format != FORMAT_RAW)
        return read_text(upload);
    report_format(upload, format);
    return format == FORMAT_NPY ? binary_read_npy(upload) : binary_read_raw(upload);
}

static bool read_gzipped(struct upload *upload)
{
    struct source compressed = upload->source;
    upload_report(upload, "compression", "gzip");
    struct stream *gzip = gzip_open(&compressed.stream, upload->error);
    bool ok = gzip &&
              source_open(&upload->source, gzip, upload->request->max_bytes, upload->error) &&
              read_plain(upload);
    gzip_close(gzip);
    return ok;
}

static bool read_body(struct upload *upload)
{
    const struct ingest_request *request = upload->request;
    const struct options *options = &upload->options;
    if (!source_open(&upload->source, request->body, request->max_bytes, upload->error))
        return false;
    bool looks_gzipped =
        options->format != FORMAT_RAW && source_starts_with(&upload->source, GZIP_MAGIC);
    bool gzipped = options->gzip == CHOICE_OPEN ? looks_gzipped : options->gzip == CHOICE_YES;
    return gzipped ? read_gzipped(upload) : read_plain(upload);
}

bool ingest_read(const struct ingest_request *request, struct ingested *ingested,
                 struct error *error)
{
    *ingested = (struct ingested){0};
    struct upload upload = {.request = request, .ingested = ingested, .error = error};
    bool ok = options_parse(&upload.options, request, error) && read_body(&upload) &&
              upload_finish_report(&upload);
    bytes_free(&upload.warnings);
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
