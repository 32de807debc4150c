/*
 * An append is planned and its segments written on the caller's thread, and only then committed. If
 * a PUT or a DELETE has moved the name meanwhile, it starts again.
 */
#include "store/append.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "column/column_copy.h"
#include "column/series.h"
#include "column/widening.h"
#include "store/append_match.h"
#include "store/internal.h"
#include "store/settings.h"

/* A segment is merged while it has at most this many times the rows that follow it. */
#define MERGE_RATIO 4
#define MOST_MERGED_BYTES (64 * MIB)
#define MOST_TRIES 8
#define FEWEST_CODE_DIGITS 8

struct appended_column {
    const struct array_column *old;
    const struct column *fresh;
    struct column_info prefix; /* of the old rows and the fresh ones */
    uint64_t from;             /* the row at which the new segment starts */
    struct bytes tail;         /* of struct column: the open segments from there on */
    struct column merged;
    bool is_merged; /* else the fresh column is the new segment as it is */
};

struct append {
    const struct append_request *request;
    struct idempotency receipt;
    struct column_folder *folder;
    struct array old; /* without an id if the name is free */
    struct appended_column *columns;
    bool is_stale, is_repeat;
};

/* Takes one more segment into the merge, if that is worth it. */
static bool extend_merge(struct appended_column *column, const struct column_info *segment,
                         uint64_t *bytes)
{
    *bytes += column_image_bytes(segment);
    if (!column_types_agree(segment, &column->prefix) || *bytes > MOST_MERGED_BYTES ||
        segment->rows > MERGE_RATIO * (column->prefix.rows - column->from))
        return false;
    column->from -= segment->rows;
    return true;
}

static void choose_merge(struct db *db, struct appended_column *column)
{
    const struct column_info *old = &column->old->info;
    uint64_t bytes = column_image_bytes(&column->fresh->info);
    column->from = old->rows;
    if (!old->series) {
        extend_merge(column, old, &bytes);
        return;
    }
    sqlite3_stmt *rows = db_query(db,
                                  "SELECT " COLUMN_LAYOUT_FIELDS ", time_digits FROM columns"
                                  " WHERE series = ? AND first_row >= 0 ORDER BY first_row DESC",
                                  db_int(old->series));
    for (bool goes_on = true; goes_on && db_next(db, rows);) {
        struct column_info segment = columns_read_layout(db, rows);
        segment.time_digits = (uint8_t)db_int_at(rows, COLUMN_LAYOUT_FIELD_COUNT);
        goes_on = extend_merge(column, &segment, &bytes);
    }
    db_done(rows);
}

static bool plan_column(struct append *append, struct db *db, struct appended_column *column,
                        struct error *error)
{
    const struct array_column *old = column->old;
    const struct column_info *fresh = &column->fresh->info;
    if (old->info.rows == 0 || fresh->rows == 0)
        return true;
    choose_merge(db, column);
    column->is_merged = column->from < old->info.rows ||
                        !column_types_agree(fresh, &column->prefix) ||
                        column_is_blank(fresh) != column_is_blank(&column->prefix);
    if (column->from == old->info.rows)
        return true;
    return columns_open_segments(db, append->folder, old->id, &old->info, column->from,
                                 &column->tail, error);
}

static bool plan(struct append *append, struct db *db, struct error *error)
{
    const struct append_request *request = append->request;
    if (append->receipt.key && !settings_recall_key(db, &append->receipt, error))
        return false;
    if (append->receipt.array_id)
        return true;
    if (!arrays_resolve(db, request->rows->name, &append->old, error))
        return error->code == ERROR_UNKNOWN_ARRAY;
    struct append_match *matches = calloc(append->old.count + 1, sizeof *matches);
    append->columns = calloc(append->old.count + 1, sizeof *append->columns);
    bool ok = matches && append->columns ? append_match_columns(&append->old, request->rows,
                                                                append->folder, matches, error)
                                         : error_memory(error);
    for (size_t i = 0; ok && i < append->old.count; i++) {
        append->columns[i] = (struct appended_column){
            .old = matches[i].old, .fresh = matches[i].fresh, .prefix = matches[i].both};
        ok = plan_column(append, db, &append->columns[i], error);
    }
    free(matches);
    return ok;
}

static bool merge(struct column_folder *folder, struct appended_column *column, struct error *error)
{
    const struct column *fresh = column->fresh;
    struct column opened, joined;
    if (!bytes_reserve(&column->tail, sizeof opened))
        return error_memory(error);
    if (!column_open(&opened, &fresh->info, folder, fresh->image, column_image_bytes(&fresh->info),
                     error))
        return false;
    bytes_append(&column->tail, &opened, sizeof opened);

    struct column *segments = (struct column *)column->tail.data;
    size_t count = column->tail.length / sizeof *segments;
    struct column_info all = column_type_of(&column->prefix);
    for (size_t i = 0; i < count; i++) {
        all.rows += segments[i].info.rows;
        all.missing += widening_missing(&segments[i].info, &all);
    }
    column->tail = (struct bytes){0};
    if (!series_join(&joined, &all, segments, count, WORDS_NOW, folder, error))
        return false;
    bool ok = column_copy(&joined, folder, &column->merged, error);
    column_close(&joined);
    return ok;
}

static void place_segment(struct db *db, int64_t id, uint64_t series, uint64_t first_row)
{
    db_run(db, "UPDATE columns SET series = ?, first_row = ? WHERE id = ?", db_int(series),
           db_int(first_row), db_int(id));
}

/* Moves a column's image to the first segment. Its file's number is the series', so a device that
 * holds it goes on from there. */
static uint64_t begin_series(struct db *db, struct column_folder *folder,
                             const struct array_column *old)
{
    uint64_t series = old->info.file ? old->info.file : folder->next_file++;
    schema_use_feature(db, "series");
    db_run(db, "UPDATE columns SET file = 0 WHERE id = ?", db_int(old->id));
    db_run(db,
           "INSERT INTO columns (" COLUMN_INFO_FIELDS ", bytes, image) SELECT " COLUMN_INFO_FIELDS
           ", bytes, image FROM columns WHERE id = ?",
           db_int(old->id));
    int64_t segment = sqlite3_last_insert_rowid(db->handle);
    db_run(db, "UPDATE columns SET file = ? WHERE id = ?", db_int(old->info.file), db_int(segment));
    place_segment(db, segment, series, 0);
    db_run(db, "UPDATE columns SET series = ?, checksum = 0, image = NULL WHERE id = ?",
           db_int(series), db_int(old->id));
    return series;
}

/* A running job's worker may not have opened their files yet, so those jobs hold them. */
static void retire_segments(struct db *db, uint64_t series, uint64_t from)
{
    db_run(db,
           "INSERT OR IGNORE INTO job_inputs (job_id, field, column_id)"
           " SELECT jobs.id, '" HELD_SEGMENT_MARK
           "' || segment.id, segment.id FROM columns AS segment"
           " CROSS JOIN jobs INDEXED BY jobs_by_status CROSS JOIN job_inputs AS input CROSS JOIN "
           "columns AS prefix"
           " WHERE segment.series = ?1 AND segment.first_row >= ?2 AND segment.file != 0"
           " AND jobs.status = 'running' AND input.job_id = jobs.id AND prefix.id = "
           "input.column_id AND prefix.series = ?1",
           db_int(series), db_int(from));
    if (db_run(db,
               "UPDATE columns SET series = NULL, first_row = NULL WHERE series = ? AND first_row "
               ">= ?",
               db_int(series), db_int(from)))
        db->dropped_references = true;
}

static void add_segment(struct db *db, struct column_folder *folder, struct appended_column *column)
{
    const struct column *segment = column->is_merged ? &column->merged : column->fresh;
    uint64_t series = column->old->info.series;
    column->prefix.series = series ? series : begin_series(db, folder, column->old);
    if (segment->info.rows == 0)
        return;
    retire_segments(db, column->prefix.series, column->from);
    place_segment(db, columns_insert(db, 0, 0, NULL, &segment->info, segment->image),
                  column->prefix.series, column->from);
}

static int64_t insert_longer_array(struct db *db, struct append *append)
{
    const struct array *old = &append->old;
    for (size_t i = 0; i < old->count; i++) {
        if (old->columns[i].info.rows > 0)
            add_segment(db, append->folder, &append->columns[i]);
    }
    struct new_array array = {
        .name = old->name, .is_table = old->is_table, .report = append->request->rows->report};
    int64_t id = arrays_insert(db, &array);
    db_run(db, "UPDATE arrays SET appended_to = ? WHERE id = ?", db_int(old->array_id), db_int(id));
    for (size_t i = 0; i < old->count; i++) {
        const struct appended_column *column = &append->columns[i];
        const struct column *fresh = column->fresh;
        const struct column_info *info = column->prefix.series ? &column->prefix : &fresh->info;
        int64_t inserted = columns_insert(db, id, 0, column->old->name, info, fresh->image);
        db_run(db, "UPDATE columns SET bytes = ? WHERE id = ?",
               db_int(column_image_bytes(&fresh->info)), db_int(inserted));
    }
    return id;
}

static bool commit(struct db *db, void *context, struct error *error)
{
    struct append *append = context;
    const struct append_request *request = append->request;
    struct idempotency *receipt = &append->receipt;
    receipt->array_id = 0;
    if (receipt->key && !settings_recall_key(db, receipt, error))
        return false;
    append->is_repeat = receipt->array_id != 0;
    int64_t named =
        db_integer(db, "SELECT id FROM arrays WHERE name = ?", db_text(request->rows->name));
    append->is_stale = !append->is_repeat && named != append->old.array_id;
    if (append->is_stale)
        return error_set(error, ERROR_CONFLICT, "%s keeps being replaced; try again",
                         request->rows->name);

    if (!append->is_repeat) {
        if (!request->check(db, request->context, error))
            return false;
        receipt->array_id =
            named ? insert_longer_array(db, append) : arrays_insert(db, request->rows);
        if (receipt->key)
            settings_remember_key(db, receipt);
    }
    *request->array_id = receipt->array_id;
    return request->then(db, request->context, error);
}

static bool prepare(struct store *store, struct append *append, struct error *error)
{
    struct db *db = store_begin_read(store, error);
    if (!db)
        return false;
    bool ok = plan(append, db, error);
    ok = store_end_read(store, db, error) && ok;
    for (size_t i = 0; ok && i < append->old.count; i++) {
        if (append->columns[i].is_merged)
            ok = merge(append->folder, &append->columns[i], error);
    }
    return ok;
}

/* Once it is stored, the fresh rows that were merged are a second copy. Else the merges are. */
static void clear(struct append *append, bool is_stored)
{
    for (size_t i = 0; append->columns && i < append->old.count; i++) {
        struct appended_column *column = &append->columns[i];
        if (column->is_merged)
            column_remove_file(append->folder,
                               (is_stored ? column->fresh : &column->merged)->info.file);
        series_close_segments((struct column *)column->tail.data,
                              column->tail.length / sizeof(struct column));
        column_close(&column->merged);
    }
    free(append->columns);
    arrays_free(&append->old);
}

/* A repeat is known by its rows, however they were written or packed. */
static void hash_rows(const struct new_array *rows, uint64_t hash[2])
{
    XXH128_hash_t sum = XXH3_128bits(rows->name, strlen(rows->name));
    for (size_t i = 0; i < rows->count; i++) {
        const struct column_info *info = &rows->columns[i].info;
        const char *name = rows->names && rows->names[i] ? rows->names[i] : "";
        uint64_t named = XXH3_64bits(name, strlen(name));
        uint64_t zone = XXH3_64bits(info->time_zone, strlen(info->time_zone));
        uint64_t parts[] = {sum.low64,   sum.high64,        named,         info->dtype,
                            info->width, info->time_digits, zone,          info->keeps_blanks,
                            info->rows,  info->missing,     info->checksum};
        sum = XXH3_128bits(parts, sizeof parts);
    }
    hash[0] = sum.low64;
    hash[1] = sum.high64;
}

bool append_rows(struct store *store, struct writer *writer, const struct append_request *request,
                 struct error *error)
{
    /* Appends to one name take turns, or all but one would be stale. */
    static pthread_mutex_t turns[] = {[0 ... 63] = PTHREAD_MUTEX_INITIALIZER};
    const struct new_array *rows = request->rows;
    pthread_mutex_t *turn = &turns[XXH3_64bits(rows->name, strlen(rows->name)) % COUNT_OF(turns)];
    bool ok = false, is_stored = false, is_stale = true;
    struct idempotency receipt = {.key = request->key};
    hash_rows(rows, receipt.body_hash);
    pthread_mutex_lock(turn);
    for (int tries = 0; is_stale && tries < MOST_TRIES; tries++) {
        struct append append = {
            .request = request, .receipt = receipt, .folder = store_folder(store)};
        ok = prepare(store, &append, error);
        if (ok)
            ok = writer_run(writer, commit, &append, true, error);
        /* A file that was deleted since the plan looks damaged. */
        is_stale = !ok && (append.is_stale || (tries == 0 && error->code == ERROR_DAMAGED_ARRAY));
        is_stored = ok && !append.is_repeat;
        clear(&append, is_stored);
    }
    pthread_mutex_unlock(turn);
    for (size_t i = 0; !is_stored && i < rows->count; i++)
        column_remove_file(store_folder(store), rows->columns[i].info.file);
    return ok;
}

bool append_list_code_columns(struct store *store, const char *name, struct bytes *names,
                              struct error *error)
{
    struct db *db = store_begin_read(store, error);
    struct array array;
    if (!db)
        return false;
    if (arrays_resolve(db, name, &array, error)) {
        for (const struct array_column *each = array.columns; each < array.columns + array.count;
             each++) {
            const struct spelling *spelling = &each->info.spelling;
            const char *listed = array.count == 1 ? "" : each->name;
            if (listed && spelling->shortest >= FEWEST_CODE_DIGITS &&
                spelling->shortest == spelling->longest &&
                spelling_has_only(spelling, "0123456789ABCDEFabcdef"))
                bytes_append(names, listed, strlen(listed) + 1);
        }
        arrays_free(&array);
    }
    return store_end_read(store, db, error) && bytes_check(names, error);
}
