/* Sends an array's data. */
#include <stdlib.h>
#include <string.h>

#include "codecs/export.h"
#include "http/arrays.h"
#include "http/handlers.h"
#include "http/stream.h"

#define DOWNLOAD_BYTES (2 * MIB) /* in a plain download's own buffers */

struct download {
    struct body_maker maker;
    struct http *http;
    uint64_t weight; /* its share of http->downloads */
    struct array array;
    struct column *columns;
    const char **names;
    struct export *export;
    struct byte_range range;
};

static void close_columns(struct download *download)
{
    for (size_t i = 0; download->columns && i < download->array.count; i++)
        column_close(&download->columns[i]);
    free(download->columns);
    free(download->names);
    download->http->downloads -= download->weight;
    download->weight = 0;
    download->columns = NULL;
    download->names = NULL;
    arrays_free(&download->array);
}

static void free_download(struct body_maker *maker)
{
    struct download *download = CONTAINER_OF(maker, struct download, maker);
    export_close(download->export);
    close_columns(download);
    free(download);
}

static bool make_piece(struct body_maker *maker, struct bytes *piece, struct error *error)
{
    struct export *export = CONTAINER_OF(maker, struct download, maker)->export;
    bool ok = export_next(export, piece, error);
    maker->finished = export_is_finished(export);
    return ok;
}

static bool parse_query(const struct request *request, struct export_request *query,
                        struct error *error)
{
    *query = (struct export_request){
        .format = export_format_find(request_argument(request, "format"), error),
        .limit = UINT64_MAX,
    };
    if (!query->format || !request_count(request, "offset", 0, UINT64_MAX, &query->offset, error))
        return false;
    const char *guard = request_argument(request, "guard");
    query->unguarded = guard && strcmp(guard, "false") == 0;
    if (guard && !query->unguarded && strcmp(guard, "true") != 0)
        return error_invalid(error, "guard", "guard must be true or false");
    return request_count(request, "limit", 0, UINT64_MAX, &query->limit, error);
}

/* The very largest go one at a time, and leave about half of the room to others. */
static bool claim_room(struct download *download, struct db *db, struct error *error)
{
    uint64_t limit = download->http->options.max_downloads, bytes = 0;
    for (size_t i = 0; i < download->array.count; i++)
        bytes += arrays_open_cost(db, &download->array.columns[i]);
    download->weight = 1 + MIN(bytes / DOWNLOAD_BYTES, limit / 2);
    uint64_t others = atomic_fetch_add(&download->http->downloads, download->weight);
    if (others + download->weight > limit)
        return error_set(error, ERROR_OVERLOADED,
                         "too many downloads are under way (--max-downloads); try again");
    return true;
}

static bool open_columns(struct download *download, struct store *store, struct db *db,
                         struct error *error)
{
    const struct array *array = &download->array;
    if (!claim_room(download, db, error))
        return false;
    download->columns = calloc(array->count + 1, sizeof *download->columns);
    download->names = calloc(array->count + 1, sizeof *download->names);
    if (!download->columns || !download->names)
        return error_memory(error);
    for (size_t i = 0; i < array->count; i++) {
        struct column *column = &download->columns[i];
        download->names[i] = array->columns[i].name;
        if (!arrays_open_column(db, store_folder(store), &array->columns[i], column, error))
            return false;
        if (array->count > 1)
            column_drop_descriptor(column);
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
    bool ok = http_find_array(db, request->segment, &download->array, error);
    if (ok)
        ok = open_columns(download, store, db, error);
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
    return download->export != NULL;
}

static struct download *open_download(const struct request *request, struct export_request *query,
                                      struct error *error)
{
    if (!parse_query(request, query, error))
        return NULL;
    struct download *download = malloc(sizeof *download);
    if (!download) {
        error_memory(error);
        return NULL;
    }
    *download = (struct download){
        .maker = {.make = make_piece, .free = free_download, .status = MHD_HTTP_OK},
        .http = request->http,
    };
    if (open_export(download, request, query, error))
        return download;
    free_download(&download->maker);
    return NULL;
}

void http_download_array(struct request *request)
{
    struct export_request query;
    struct error error;
    struct download *download = open_download(request, &query, &error);
    if (!download) {
        reply_error(request, &error);
        return;
    }
    http_tag_array(&download->array, request->tag);
    uint64_t length;
    if (export_measure(download->export, &length)) {
        download->range = range_choose(request, length);
        if (download->range.status == MHD_HTTP_RANGE_NOT_SATISFIABLE) {
            range_refuse(request, &download->range);
            free_download(&download->maker);
            return;
        }
        export_narrow(download->export, download->range.first, download->range.length);
        download->maker.range = &download->range;
        download->maker.status = download->range.status;
    }
    reply_stream(request, query.format->content_type, NULL, &download->maker);
}
