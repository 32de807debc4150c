#include "http/large_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "codecs/json.h"
#include "engine/results.h"
#include "http/record.h"
#include "store/arrays.h"

#define ARRAY_START "{\"id\":"
#define TEXT_SHAPE ",\"dtype\":\"text\",\"shape\":["

#define RESULT_NAME ",\"result\":"
#define SHORTEST_SLICE (256 * KIB)
#define LONGEST_GAP (16 * KIB) /* from its array's start, with every byte of the name escaped */

enum {
    MOST_SLICES = 32 /* SQLite finds each by walking from the start of the row */
};

struct text_gap {
    const char *array; /* where the array's object starts */
    const char *id;    /* in quotes */
    size_t id_length;
    const char *at; /* the brace that `data` belongs before */
};

/*
 * Results are spelled by results_print alone, and a user's text has its quotes escaped. So nothing
 * else can look like this, and the result need not be parsed.
 */
static bool find_gap(const char *text, const char *end, struct text_gap *gap)
{
    while ((gap->array = strstr(text, ARRAY_START "\"job_"))) {
        const char *fault;
        gap->id = gap->array + strlen(ARRAY_START);
        gap->id_length = json_string_length(gap->id, end, &fault);
        text = gap->id + gap->id_length;
        if (strncmp(text, TEXT_SHAPE, strlen(TEXT_SHAPE)) != 0)
            continue;
        char *after;
        uint64_t rows = strtoull(text + strlen(TEXT_SHAPE), &after, 10);
        gap->at = after + 1;
        if (rows <= RESULTS_INLINE_ELEMENTS && strncmp(after, "]}", 2) == 0)
            return true;
    }
    return false;
}

/* Moves on by one slice, and gives its length. */
static size_t take_slice(struct stored_text *stored)
{
    size_t length = MAX(SHORTEST_SLICE, divide_up(stored->length, MOST_SLICES));
    length = MIN(length, stored->length - stored->fetched);
    stored->fetched += length;
    return length;
}

static bool has_more(const struct stored_text *stored)
{
    return stored->fetched < stored->length;
}

static bool fetch_slice(int64_t job_id, struct stored_text *stored, struct store *store,
                        struct bytes *out, struct error *error)
{
    struct db *db = store_begin_read(store, error);
    if (!db)
        return false;
    size_t offset = stored->fetched;
    bool exists = records_read_text(db, job_id, stored->field, offset, take_slice(stored), out);
    return store_end_read(store, db, error) && (exists || jobs_not_found(job_id, error));
}

void large_text_begin(struct large_text *text, struct queue *queue, const struct record *record,
                      struct bytes *out)
{
    const char *result = record->result ? record->result : "null";
    text->job_id = record->id;
    text->request = (struct stored_text){"request", strlen(record->request)};
    text->result = (struct stored_text){"result", strlen(result)};
    record_print_head(out, queue, record);
    bytes_puts(out, ",\"request\":");
    bytes_append(out, record->request, take_slice(&text->request));

    struct text_gap gap;
    size_t length = take_slice(&text->result);
    bool is_whole = !has_more(&text->request) && !has_more(&text->result) &&
                    !find_gap(result, result + length, &gap);
    bytes_puts(is_whole ? out : &text->held, RESULT_NAME);
    bytes_append(is_whole ? out : &text->held, result, length);
    record_print_tail(is_whole ? out : &text->tail, record);
    out->failed |= text->held.failed || text->tail.failed;
}

bool large_text_is_pending(const struct large_text *text)
{
    return text->tail.length > 0;
}

static bool open_column(struct large_text *text, struct store *store, const char *ref,
                        struct error *error)
{
    struct array array;
    struct db *db = store_begin_read(store, error);
    if (!db)
        return false;
    bool ok = arrays_resolve_input(db, ref, &array, error);
    if (ok) {
        ok = arrays_open_column(db, store_folder(store), array.columns, &text->column, error);
        arrays_free(&array);
    }
    return store_end_read(store, db, error) && ok;
}

static void close_export(struct large_text *text)
{
    export_close(text->export);
    column_close(&text->column);
    text->export = NULL;
}

/* Opening checks all the words, so that damage shows before any of them is sent. */
static bool open_export(struct large_text *text, struct store *store, const struct text_gap *gap,
                        struct error *error)
{
    cJSON *id = json_parse(gap->id, gap->id_length, 0, error);
    if (id && open_column(text, store, id->valuestring, error)) {
        struct export_request request = {.format = export_format_find("json", error),
                                         .count = 1,
                                         .columns = &text->column,
                                         .limit = UINT64_MAX};
        text->export = export_open(&request, error);
    }
    cJSON_Delete(id);
    return text->export != NULL;
}

/* A column that is damaged, or has just been deleted, must not cost a listing its other jobs. */
static bool begin_gap(struct large_text *text, struct store *store, const struct text_gap *gap,
                      struct bytes *out, struct error *error)
{
    if (open_export(text, store, gap, error)) {
        bytes_puts(out, ",\"data\":");
        return true;
    }
    close_export(text);
    if (error->code != ERROR_DAMAGED_ARRAY && error->code != ERROR_UNKNOWN_ARRAY)
        return false;
    log_warning("%.*s is sent without its data: %s", (int)gap->id_length, gap->id, error->message);
    return true;
}

/* The end of what is held stays, since a gap may begin there. */
static bool slide_result(struct large_text *text, struct store *store, struct bytes *out,
                         struct error *error)
{
    struct bytes *held = &text->held;
    size_t left = held->length - text->sent, kept = MIN(left, LONGEST_GAP);
    bytes_append(out, held->data + text->sent, left - kept);
    memmove(held->data, held->data + held->length - kept, kept);
    bytes_resize(held, kept);
    text->sent = 0;
    return fetch_slice(text->job_id, &text->result, store, held, error);
}

bool large_text_put(struct large_text *text, struct store *store, struct bytes *out,
                    struct error *error)
{
    if (has_more(&text->request))
        return fetch_slice(text->job_id, &text->request, store, out, error);
    if (text->export) {
        bool ok = export_next(text->export, out, error);
        if (export_is_finished(text->export))
            close_export(text);
        return ok;
    }
    struct text_gap gap;
    const char *rest = text->held.data + text->sent;
    if (find_gap(rest, text->held.data + text->held.length, &gap)) {
        bytes_append(out, rest, (size_t)(gap.at - rest));
        text->sent = (size_t)(gap.at - text->held.data);
        return begin_gap(text, store, &gap, out, error);
    }
    if (has_more(&text->result))
        return slide_result(text, store, out, error);
    bytes_puts(out, rest);
    bytes_puts(out, text->tail.data);
    large_text_free(text);
    return true;
}

void large_text_free(struct large_text *text)
{
    close_export(text);
    bytes_free(&text->held);
    bytes_free(&text->tail);
    text->sent = 0;
}
