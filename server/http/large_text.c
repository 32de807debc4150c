#include "http/large_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "codecs/json.h"
#include "engine/results.h"
#include "store/arrays.h"

#define ARRAY_START "{\"id\":"
#define TEXT_SHAPE ",\"dtype\":\"text\",\"shape\":["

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

void large_text_hold_back(struct large_text *text, struct bytes *out, size_t result_at)
{
    struct text_gap gap;
    if (out->failed || !find_gap(out->data + result_at, out->data + out->length, &gap))
        return;
    size_t kept = (size_t)(gap.array - out->data);
    bytes_append(&text->held, gap.array, out->length - kept);
    out->failed = text->held.failed;
    bytes_resize(out, kept);
}

bool large_text_is_pending(const struct large_text *text)
{
    return text->held.length > 0;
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

bool large_text_put(struct large_text *text, struct store *store, struct bytes *out,
                    struct error *error)
{
    if (text->export) {
        bool ok = export_next(text->export, out, error);
        if (export_is_finished(text->export))
            close_export(text);
        return ok;
    }
    struct text_gap gap;
    const char *rest = text->held.data + text->sent;
    if (!find_gap(rest, text->held.data + text->held.length, &gap)) {
        bytes_puts(out, rest);
        large_text_free(text);
        return true;
    }
    bytes_append(out, rest, (size_t)(gap.at - rest));
    text->sent = (size_t)(gap.at - text->held.data);
    return begin_gap(text, store, &gap, out, error);
}

void large_text_free(struct large_text *text)
{
    close_export(text);
    bytes_free(&text->held);
    text->sent = 0;
}
