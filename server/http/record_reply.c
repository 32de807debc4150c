/*
 * Each piece reads its records in a snapshot of its own, so a slow client keeps none open. The ids
 * are settled first; a job that is deleted before its turn is passed over.
 */
#include "http/record_reply.h"

#include <stdlib.h>

#include "http/large_text.h"
#include "http/stream.h"

struct record_reply {
    struct body_maker maker;
    struct queue *queue;
    struct bytes *piece;
    bool started;
    size_t printed;
    struct large_text text; /* the end of a record that is under way */

    bool is_page;
    struct record_range range; /* what is left of it */
    struct bytes ids;          /* of a page */
    size_t ids_done;
    int64_t next_page;
};

static bool wants_record(const struct record_reply *reply)
{
    const struct bytes *piece = reply->piece;
    return piece->length < STREAM_PIECE_BYTES && !piece->failed &&
           !large_text_is_pending(&reply->text);
}

static bool put_record(void *context, const struct record *record)
{
    struct record_reply *reply = context;
    if (reply->printed++ > 0)
        bytes_putc(reply->piece, ',');
    large_text_begin(&reply->text, reply->queue, record, reply->piece);
    return wants_record(reply);
}

static bool put_record_of_range(void *context, const struct record *record)
{
    struct record_reply *reply = context;
    struct record_range *range = &reply->range;
    range->count -= (size_t)(record->id + 1 - range->first);
    range->first = record->id + 1;
    if (!job_status_has_ended(record->status))
        reply->maker.status = range->unfinished_status;
    return put_record(reply, record);
}

static void put_some_of_range(struct record_reply *reply, struct db *db)
{
    struct record_range *range = &reply->range;
    int64_t last = range->first + (int64_t)range->count - 1;
    records_visit(db, range->first, last, put_record_of_range, reply);
    if (wants_record(reply))
        range->count = 0;
    else if (!reply->started && records_any_unfinished(db, range->first, last))
        reply->maker.status = range->unfinished_status;
}

static size_t records_left(const struct record_reply *reply)
{
    return reply->is_page ? reply->ids.length / sizeof(int64_t) - reply->ids_done
                          : reply->range.count;
}

static void put_some_of_page(struct record_reply *reply, struct db *db)
{
    while (records_left(reply) > 0 && wants_record(reply)) {
        int64_t id = ((const int64_t *)reply->ids.data)[reply->ids_done++];
        records_visit(db, id, id, put_record, reply);
    }
}

static bool put_records(struct record_reply *reply, struct error *error)
{
    struct store *store = reply->queue->store;
    int64_t first = reply->range.first;
    struct db *db = store_begin_read(store, error);
    if (!db)
        return false;
    if (reply->is_page)
        put_some_of_page(reply, db);
    else
        put_some_of_range(reply, db);
    if (!store_end_read(store, db, error))
        return false;
    return reply->is_page || reply->printed > 0 || jobs_not_found(first, error);
}

static bool make_piece(struct body_maker *maker, struct bytes *piece, struct error *error)
{
    struct record_reply *reply = CONTAINER_OF(maker, struct record_reply, maker);
    reply->piece = piece;
    if (!reply->started && (reply->is_page || reply->range.is_list))
        bytes_puts(piece, reply->is_page ? "{\"jobs\":[" : "[");

    while (!maker->finished && piece->length < STREAM_PIECE_BYTES && !piece->failed) {
        bool ok = true;
        if (large_text_is_pending(&reply->text))
            ok = large_text_put(&reply->text, reply->queue->store, piece, error);
        else if (records_left(reply) > 0)
            ok = put_records(reply, error);
        else
            maker->finished = true;
        if (!ok)
            return false;
        reply->started = true;
    }
    if (maker->finished && reply->is_page)
        page_close(piece, reply->next_page);
    if (maker->finished)
        bytes_puts(piece, reply->range.is_list ? "]\n" : "\n");
    return true;
}

static void free_reply(struct body_maker *maker)
{
    struct record_reply *reply = CONTAINER_OF(maker, struct record_reply, maker);
    large_text_free(&reply->text);
    bytes_free(&reply->ids);
    free(reply);
}

static struct record_reply *create_reply(const struct request *request, unsigned status)
{
    struct record_reply *reply = malloc(sizeof *reply);
    if (reply)
        *reply = (struct record_reply){
            .maker = {.make = make_piece, .free = free_reply, .status = status},
            .queue = request->queue,
        };
    return reply;
}

void reply_record_range(struct request *request, const struct record_range *range,
                        const char *location)
{
    struct record_reply *reply = create_reply(request, range->status);
    if (!reply) {
        reply_no_memory(request);
        return;
    }
    reply->range = *range;
    reply->maker.outlasts_stop = true; /* those who wait are answered as the daemon stops */
    reply_stream(request, "application/json", location, &reply->maker);
}

static bool find_page(struct record_reply *reply, const struct record_filter *filter,
                      struct error *error)
{
    struct db *db = store_begin_read(reply->queue->store, error);
    if (!db)
        return false;
    bool has_more = records_find(db, filter, &reply->ids);
    if (!store_end_read(reply->queue->store, db, error))
        return false;
    reply->is_page = true;
    if (has_more)
        reply->next_page = ((const int64_t *)reply->ids.data)[filter->limit - 1];
    return true;
}

void reply_record_page(struct request *request, const struct record_filter *filter)
{
    struct error error;
    struct record_reply *reply = create_reply(request, MHD_HTTP_OK);
    if (!reply) {
        reply_no_memory(request);
    } else if (find_page(reply, filter, &error)) {
        reply_stream(request, "application/json", NULL, &reply->maker);
    } else {
        free_reply(&reply->maker);
        reply_error(request, &error);
    }
}
