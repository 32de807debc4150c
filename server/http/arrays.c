/* The routes under /arrays, but for downloads. */
#include "http/arrays.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "column/reference.h"
#include "engine/results.h"
#include "http/handlers.h"
#include "http/stream.h"
#include "store/append.h"
#include "store/inventory.h"
#include "store/settings.h"

static uint64_t content_bytes(const struct column_info *info)
{
    return column_data_bytes(info) + info->word_bytes;
}

static void put_id(struct bytes *out, const struct array *array)
{
    bytes_printf(out, "{\"id\":\"%s_%" PRId64, array->job_id ? "job" : "arr",
                 array->job_id ? array->job_id : array->array_id);
    const char *column = array->is_part ? array->columns[0].name : NULL;
    if (column) {
        bytes_putc(out, ':');
        utf8_escape(out, column, strlen(column), true);
    }
    bytes_puts(out, "\",\"name\":");
    json_put_string(out, array->name);
    if (array->former_name) {
        bytes_puts(out, ",\"former_name\":");
        json_put_string(out, array->former_name);
    }
}

static void put_column(struct bytes *out, const struct column_info *info)
{
    results_print_shape(out, info);
    bytes_printf(out, ",\"bytes\":%" PRIu64 ",\"missing\":%" PRIu64, content_bytes(info),
                 info->missing);
}

static void put_table(struct bytes *out, const struct array *table)
{
    uint64_t rows = 0, bytes = 0;
    bytes_puts(out, ",\"columns\":[");
    for (size_t i = 0; i < table->count; i++) {
        const struct array_column *column = &table->columns[i];
        rows = MAX(rows, column->info.rows);
        bytes += content_bytes(&column->info);
        bytes_puts(out, i ? ",{\"name\":" : "{\"name\":");
        json_put_string(out, column->name);
        bytes_putc(out, ',');
        put_column(out, &column->info);
        bytes_putc(out, '}');
    }
    bytes_printf(out, "],\"rows\":%" PRIu64 ",\"bytes\":%" PRIu64, rows, bytes);
}

static void put_description(struct bytes *out, const struct array *array)
{
    char created[CLOCK_TEXT_SIZE];
    put_id(out, array);
    if (array->is_table) {
        put_table(out, array);
    } else if (array->count == 1) {
        bytes_puts(out, ",\"column\":");
        json_put_string(out, array->columns[0].name);
        bytes_putc(out, ',');
        put_column(out, &array->columns[0].info);
    }
    if (array->report && array->report[0])
        bytes_printf(out, ",%s", array->report);
    clock_format(array->created_at, created);
    bytes_printf(out, ",\"created_at\":\"%s\"}", created);
}

static bool as_not_found(struct error *error)
{
    if (error->code == ERROR_UNKNOWN_ARRAY)
        error->code = ERROR_NOT_FOUND;
    return false;
}

bool http_find_array(struct db *db, const char *ref, struct array *array, struct error *error)
{
    if (!arrays_resolve(db, ref, array, error))
        return as_not_found(error);
    int64_t job_id = array->job_id;
    if (!array->pending)
        return true;
    arrays_free(array);
    return error_set(error, ERROR_NOT_FOUND,
                     "job %" PRId64 " has not succeeded, so it has no outputs; see /jobs/%" PRId64
                     "?wait=60",
                     job_id, job_id);
}

/* Another data folder has the same ids, so the time is part of it. Losing its name is a change. */
void http_tag_array(const struct array *array, char tag[TAG_SIZE])
{
    snprintf(tag, TAG_SIZE, "\"%" PRId64 "-%" PRIx64 "%s\"",
             array->job_id ? array->job_id : array->array_id, (uint64_t)array->created_at,
             array->name ? "-n" : "");
}

/* Holds the request's preconditions against the array that it names. */
static bool check_change(struct db *db, const struct request *request, struct error *error)
{
    if (!request->route->is_conditional || !preconditions_exist(&request->preconditions))
        return true;
    struct array array;
    if (!http_find_array(db, request->segment, &array, error)) {
        if (error->code != ERROR_NOT_FOUND)
            return false;
        /* Only an upload can do without it; any other request goes on to its 404. */
        return !request->upload || preconditions_check_change(&request->preconditions, NULL, error);
    }
    char tag[TAG_SIZE];
    http_tag_array(&array, tag);
    arrays_free(&array);
    return preconditions_check_change(&request->preconditions, tag, error);
}

/* `tag` may be NULL. */
static bool describe(struct db *db, const char *ref, struct bytes *out, char *tag,
                     struct error *error)
{
    struct array array;
    if (!http_find_array(db, ref, &array, error))
        return false;
    put_description(out, &array);
    if (tag)
        http_tag_array(&array, tag);
    arrays_free(&array);
    return bytes_check(out, error);
}

/* An upload that has been read, on its way into the store. */
struct storing {
    struct request *request;
    struct new_array array;
    int64_t id;
    struct bytes description;
};

static struct storing begin_storing(struct request *request, const struct ingested *ingested)
{
    return (struct storing){.request = request,
                            .array = {.name = request->segment,
                                      .is_table = ingested->is_table,
                                      .report = ingested->report.data,
                                      .count = ingested->count,
                                      .columns = ingested->columns,
                                      .names = ingested->names}};
}

static bool check_storing(struct db *db, void *context, struct error *error)
{
    const struct storing *storing = context;
    return check_change(db, storing->request, error);
}

static bool describe_stored(struct db *db, void *context, struct error *error)
{
    struct storing *storing = context;
    char ref[32];
    snprintf(ref, sizeof ref, "arr_%" PRId64, storing->id);
    bytes_free(&storing->description);
    return describe(db, ref, &storing->description, NULL, error);
}

static bool insert_array(struct db *db, void *context, struct error *error)
{
    struct storing *storing = context;
    if (!check_storing(db, storing, error))
        return false;
    storing->id = arrays_insert(db, &storing->array);
    return describe_stored(db, storing, error);
}

static void reply_stored(struct storing *storing, bool ok, const struct error *error)
{
    char location[48];
    snprintf(location, sizeof location, "/arrays/arr_%" PRId64, storing->id);
    if (ok) {
        reply_json(storing->request, MHD_HTTP_CREATED, &storing->description, location);
    } else {
        bytes_free(&storing->description);
        reply_error(storing->request, error);
    }
}

/* Spares the work on a file that would be refused. The check that counts comes with the commit. */
static bool check_change_early(const struct request *request, struct error *error)
{
    struct store *store = request->queue->store;
    if (!preconditions_exist(&request->preconditions))
        return true;
    struct db *db = store_begin_read(store, error);
    if (!db)
        return false;
    bool ok = check_change(db, request, error);
    return store_end_read(store, db, error) && ok;
}

static bool read_upload(const struct request *request, struct ingested *ingested,
                        struct error *error)
{
    if (request->segment && !reference_check_name(request->segment, error))
        return false;
    if (!store_check_room(request->queue->store, error))
        return false;
    return upload_ingest(request->upload, ingested, error);
}

void http_store_array(struct request *request)
{
    struct queue *queue = request->queue;
    struct ingested ingested;
    struct error error;
    if (!check_change_early(request, &error) || !read_upload(request, &ingested, &error)) {
        reply_error(request, &error);
        return;
    }
    struct storing storing = begin_storing(request, &ingested);
    bool ok = writer_run(queue->writer, insert_array, &storing, true, &error);
    for (size_t i = 0; !ok && i < ingested.count; i++)
        column_remove_file(store_folder(queue->store), ingested.columns[i].info.file);
    ingest_free(&ingested);
    reply_stored(&storing, ok, &error);
}

/* Preconditions wait for the commit, since they do not bind the repeat of an append that landed. */
static bool read_appended(const struct request *request, struct ingested *ingested,
                          struct error *error)
{
    struct bytes code_columns = {0};
    upload_expect(request->upload, &code_columns);
    bool ok =
        reference_check_name(request->segment, error) &&
        append_list_code_columns(request->queue->store, request->segment, &code_columns, error) &&
        read_upload(request, ingested, error);
    upload_expect(request->upload, NULL);
    bytes_free(&code_columns);
    return ok;
}

void http_append_to_array(struct request *request)
{
    struct queue *queue = request->queue;
    const char *key = upload_key(request->upload);
    struct ingested ingested;
    struct error error;
    if ((key && !settings_check_key(key, &error)) || !read_appended(request, &ingested, &error)) {
        reply_error(request, &error);
        return;
    }
    struct storing storing = begin_storing(request, &ingested);
    struct append_request append = {.rows = &storing.array,
                                    .key = key,
                                    .array_id = &storing.id,
                                    .check = check_storing,
                                    .then = describe_stored,
                                    .context = &storing};
    bool ok = append_rows(queue->store, queue->writer, &append, &error);
    ingest_free(&ingested);
    reply_stored(&storing, ok, &error);
}

void http_get_array(struct request *request)
{
    struct store *store = request->queue->store;
    struct bytes body = {0};
    struct error error;
    struct db *db = store_begin_read(store, &error);
    bool ok = db && describe(db, request->segment, &body, request->tag, &error);
    reply_outcome(request, db && store_end_read(store, db, &error) && ok, &body, &error);
}

struct array_listing {
    struct body_maker maker;
    struct store *store;
    struct page page; /* `before` moves down as arrays are listed */
    int64_t listed;
    struct upload_filter filter;
};

static bool put_next_array(struct array_listing *listing, struct db *db, struct bytes *out,
                           struct error *error)
{
    int64_t id = inventory_previous(db, &listing->filter, listing->page.before);
    if (id == 0 || listing->listed == listing->page.limit) {
        page_close(out, id ? listing->page.before : 0);
        listing->maker.finished = true;
        return true;
    }
    char ref[32];
    snprintf(ref, sizeof ref, "arr_%" PRId64, id);
    if (listing->listed++ > 0)
        bytes_putc(out, ',');
    listing->page.before = id;
    return describe(db, ref, out, NULL, error);
}

static bool make_listing(struct body_maker *maker, struct bytes *piece, struct error *error)
{
    struct array_listing *listing = CONTAINER_OF(maker, struct array_listing, maker);
    struct db *db = store_begin_read(listing->store, error);
    if (!db)
        return false;
    if (listing->listed == 0)
        bytes_puts(piece, "{\"arrays\":[");
    bool ok = true;
    while (ok && !maker->finished && piece->length < STREAM_PIECE_BYTES)
        ok = put_next_array(listing, db, piece, error);
    if (maker->finished)
        bytes_putc(piece, '\n');
    return store_end_read(listing->store, db, error) && ok;
}

static void free_listing(struct body_maker *maker)
{
    free(CONTAINER_OF(maker, struct array_listing, maker));
}

void http_list_arrays(struct request *request)
{
    struct page page;
    struct upload_filter filter = {0};
    struct error error;
    if (!request_page(request, &page, &error) || !request_search(request, &filter.search, &error) ||
        !request_flag(request, "replaced", &filter.only_replaced, &error)) {
        reply_error(request, &error);
        return;
    }
    struct array_listing *listing = malloc(sizeof *listing);
    if (!listing) {
        reply_no_memory(request);
        return;
    }
    *listing = (struct array_listing){
        .maker = {.make = make_listing, .free = free_listing, .status = MHD_HTTP_OK},
        .store = request->queue->store,
        .page = page,
        .filter = filter,
    };
    reply_stream(request, "application/json", NULL, &listing->maker);
}

static bool delete_array(struct db *db, void *context, struct error *error)
{
    const struct request *request = context;
    if (!check_change(db, request, error))
        return false;
    return arrays_delete(db, request->segment, error) || as_not_found(error);
}

void http_delete_array(struct request *request)
{
    struct error error;
    if (writer_run(request->queue->writer, delete_array, request, false, &error))
        reply_bytes(request, MHD_HTTP_NO_CONTENT, NULL, &(struct bytes){0});
    else
        reply_error(request, &error);
}
