#include "store/records.h"

#include "codecs/json.h"
#include "store/internal.h"
#include "store/labels.h"

#define SELECT_RECORD                                                                          \
    "SELECT id, kind, status, label, priority, attempts, created_at, started_at, finished_at," \
    " device_name, device_type, algorithm, batch_size, input_rows, build_ms, upload_ms,"       \
    " compute_ms, download_ms, runs_ms, shares, error, result, request, steps FROM jobs "

/* With status and kind both spelled out, the index yields the newest of each pair directly. */
#define MATCHING                                                                                 \
    " status IN (SELECT value FROM json_each(?1)) AND kind IN (SELECT value FROM json_each(?2))" \
    " AND id < ?3 ORDER BY id DESC LIMIT ?4"

void records_visit(struct db *db, int64_t first, int64_t last, record_visitor *visit, void *context)
{
    sqlite3_stmt *row =
        db_query(db, SELECT_RECORD "WHERE id BETWEEN ? AND ?", db_int(first), db_int(last));
    while (db_next(db, row)) {
        struct record record = {
            .id = db_int_at(row, 0),
            .kind = db_text_at(row, 1),
            .status = job_status_parse(db_text_at(row, 2)),
            .label = db_text_at(row, 3),
            .priority = db_int_at(row, 4),
            .attempts = db_int_at(row, 5),
            .created_at = db_int_at(row, 6),
            .started_at = db_int_at(row, 7),
            .finished_at = db_int_at(row, 8),
            .device_name = db_text_at(row, 9),
            .device_type = db_text_at(row, 10),
            .algorithm = db_text_at(row, 11),
            .batch_size = db_int_at(row, 12),
            .input_rows = db_int_at(row, 13),
            .timings = {.build = db_real_at(row, 14),
                        .upload = db_real_at(row, 15),
                        .compute = db_real_at(row, 16),
                        .download = db_real_at(row, 17)},
            .runs_ms = db_text_at(row, 18),
            .shares = db_text_at(row, 19),
            .error = db_text_at(row, 20),
            .result = db_text_at(row, 21),
            .request = db_text_at(row, 22),
            .steps = db_text_at(row, 23),
        };
        if (sqlite3_errcode(db->handle) == SQLITE_NOMEM)
            error_memory(&db->error);
        else if (!visit(context, &record))
            break;
    }
    db_done(row);
}

bool records_read_text(struct db *db, int64_t id, const char *field, size_t offset, size_t length,
                       struct bytes *out)
{
    if (jobs_status(db, id) == JOB_ABSENT)
        return false;
    db_read_stretch(db, "jobs", field, id, offset, length, out);
    return true;
}

bool records_any_unfinished(struct db *db, int64_t first, int64_t last)
{
    return db_integer(db, "SELECT 1 FROM jobs WHERE id BETWEEN ? AND ? AND finished_at IS NULL",
                      db_int(first), db_int(last));
}

static void add_to_list(struct bytes *list, const char *item)
{
    bytes_putc(list, list->length ? ',' : '[');
    json_put_string(list, item);
}

void records_list_kinds(struct bytes *list, const char *only)
{
    for (size_t i = 0; kinds[i] && !only; i++)
        add_to_list(list, kinds[i]->name);
    if (only)
        add_to_list(list, only);
    bytes_putc(list, ']');
}

static sqlite3_stmt *query_ids(struct db *db, const struct record_filter *filter,
                               struct bytes *statuses, struct bytes *names)
{
    for (enum job_status status = 0; status < JOB_ABSENT; status++) {
        if (filter->status == JOB_ABSENT || filter->status == status)
            add_to_list(statuses, job_status_name(status));
    }
    bytes_putc(statuses, ']');
    records_list_kinds(names, filter->kind);
    if (!bytes_check(statuses, &db->error) || !bytes_check(names, &db->error))
        return NULL;

    struct db_value values[] = {db_text(statuses->data), db_text(names->data),
                                db_int(filter->before), db_int(filter->limit + 1),
                                db_text(filter->label)};
    if (filter->label)
        return db_query_with(
            db, "SELECT id FROM jobs INDEXED BY jobs_by_label WHERE label = ?5 AND" MATCHING,
            values, 5);
    return db_query_with(db, "SELECT id FROM jobs INDEXED BY jobs_by_status WHERE" MATCHING, values,
                         4);
}

bool records_find(struct db *db, const struct record_filter *filter, struct bytes *ids)
{
    if (filter->search)
        return labels_search(db, filter, ids);
    struct bytes statuses = {0}, names = {0};
    int64_t found = 0;
    sqlite3_stmt *rows = query_ids(db, filter, &statuses, &names);
    while (db_next(db, rows)) {
        if (++found <= filter->limit)
            bytes_append(ids, &(int64_t){db_int_at(rows, 0)}, sizeof(int64_t));
    }
    bytes_check(ids, &db->error);
    bytes_free(&statuses);
    bytes_free(&names);
    return found > filter->limit;
}

int64_t records_count(struct db *db, const struct kind *kind, enum job_status status)
{
    return db_integer(db, "SELECT count(*) FROM jobs WHERE status = ? AND kind = ?",
                      db_text(job_status_name(status)), db_text(kind->name));
}
