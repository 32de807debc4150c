/*
 * Sends an array's data. The pool prepares one piece at a time, while the connection is suspended.
 * The first piece is made before the status is sent; a failure in a later one can only cut the
 * transfer short, which chunked encoding lets the client see.
 */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "codecs/export.h"
#include "http/arrays.h"
#include "http/handlers.h"

static const struct {
    const char *name, *type;
} formats[] = {
    [EXPORT_JSON] = {"json", "application/json"},
    [EXPORT_NPY] = {"npy", "application/octet-stream"},
    [EXPORT_CSV] = {"csv", "text/csv; charset=utf-8"},
    [EXPORT_RAW] = {"raw", "application/octet-stream"},
};

struct download {
    struct chore chore;
    struct http *http;
    struct MHD_Connection *connection;
    struct array array;
    struct column *columns;
    const char **names;
    struct export *export;
    struct bytes piece;
    size_t sent;
    bool failed;
};

static void close_columns(struct download *download)
{
    for (size_t i = 0; download->columns && i < download->array.count; i++)
        column_close(&download->columns[i]);
    free(download->columns);
    free(download->names);
    download->columns = NULL;
    download->names = NULL;
    arrays_free(&download->array);
}

static void free_download(void *context)
{
    struct download *download = context;
    if (download->export)
        export_close(download->export);
    close_columns(download);
    bytes_free(&download->piece);
    free(download);
}

static bool next_piece(struct download *download, struct error *error)
{
    download->piece.length = download->sent = 0;
    return export_next(download->export, &download->piece, error) &&
           bytes_check(&download->piece, error);
}

static void refill(struct chore *chore)
{
    struct download *download = CONTAINER_OF(chore, struct download, chore);
    struct error error;
    download->failed = !next_piece(download, &error);
    if (download->failed)
        log_error("a download was cut short: %s", error.message);
    MHD_resume_connection(download->connection);
}

static ssize_t read_piece(void *context, uint64_t position, char *buffer, size_t capacity)
{
    (void)position;
    struct download *download = context;
    if (download->failed || download->http->stopping)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (download->piece.length == 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    size_t size = MIN(capacity, download->piece.length - download->sent);
    memcpy(buffer, download->piece.data + download->sent, size);
    download->sent += size;
    if (size == 0) {
        MHD_suspend_connection(download->connection);
        pool_post(download->http->pool, &download->chore);
    }
    return (ssize_t)size;
}

static bool parse_query(const struct request *request, struct export_request *query,
                        struct error *error)
{
    const char *format = request_argument(request, "format");
    *query = (struct export_request){EXPORT_JSON, .limit = UINT64_MAX};
    while (format && strcmp(format, formats[query->format].name) != 0) {
        if (++query->format == COUNT_OF(formats))
            return error_invalid(error, "format", "format must be json, npy, csv or raw");
    }
    return request_count(request, "offset", 0, UINT64_MAX, &query->offset, error) &&
           request_count(request, "limit", 0, UINT64_MAX, &query->limit, error);
}

static bool open_columns(struct download *download, struct store *store, struct db *db,
                         struct error *error)
{
    const struct array *array = &download->array;
    download->columns = calloc(array->count + 1, sizeof *download->columns);
    download->names = calloc(array->count + 1, sizeof *download->names);
    if (!download->columns || !download->names)
        return error_memory(error);
    for (size_t i = 0; i < array->count; i++) {
        download->names[i] = array->columns[i].name;
        if (!arrays_open_column(db, store_folder(store), &array->columns[i], &download->columns[i],
                                error))
            return false;
    }
    return true;
}

static bool open_array(struct download *download, const struct request *request,
                       struct error *error)
{
    struct store *store = request->queue->store;
    struct db *db = store_begin_read(store, error);
    if (!db)
        return false;
    bool ok = http_find_array(db, request->segment, &download->array, error) &&
              open_columns(download, store, db, error);
    return store_end_read(store, db, error) && ok;
}

static bool open_export(struct download *download, const struct request *request,
                        struct export_request *query, struct error *error)
{
    if (!open_array(download, request, error)) {
        /* A file that has just been deleted looks damaged; a second look tells the two apart. */
        close_columns(download);
        if (error->code != ERROR_DAMAGED_ARRAY || !open_array(download, request, error))
            return false;
    }
    query->is_table = download->array.is_table;
    query->count = download->array.count;
    query->columns = download->columns;
    query->names = download->names;
    download->export = export_open(query, error);
    return download->export && next_piece(download, error);
}

void http_download_array(struct request *request)
{
    struct export_request query;
    struct error error;
    struct download *download = malloc(sizeof *download);
    if (download)
        *download = (struct download){{refill}, request->http, request->connection};
    if (!(download ? parse_query(request, &query, &error) &&
                         open_export(download, request, &query, &error)
                   : error_memory(&error))) {
        if (download)
            free_download(download);
        reply_error(request, &error);
        return;
    }
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, 32 * KIB, read_piece, download, free_download);
    if (!response)
        free_download(download);
    response = response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, formats[query.format].type);
    reply_response(request, MHD_HTTP_OK,
                   response_with(response, "X-Content-Type-Options", "nosniff"));
}
