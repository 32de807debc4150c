#include "store/attachments.h"

#include <inttypes.h>

#include "store/db.h"
#include "store/jobs.h"

enum {
    MOST_KEPT = 1000,
    DISK_SHARE = 10 /* they may take a tenth of what would be free without them */
};

/* One that is too large by itself pushes out no other. */
void attachments_trim(struct db *db, uint64_t free_bytes)
{
    uint64_t held = db_integer(db, "SELECT sum(bytes) FROM attachments WHERE kept IS NOT NULL");
    uint64_t room = (free_bytes + held) / DISK_SHARE, places = MOST_KEPT;
    struct bytes surplus = {0};
    sqlite3_stmt *row = db_query(
        db, "SELECT kept, bytes FROM attachments WHERE kept IS NOT NULL ORDER BY kept DESC");
    while (db_next(db, row)) {
        uint64_t bytes = db_int_at(row, 1);
        if (places > 0 && bytes <= room) {
            places--;
            room -= bytes;
        } else {
            bytes_append(&surplus, &(int64_t){db_int_at(row, 0)}, sizeof(int64_t));
        }
    }
    bytes_check(&surplus, &db->error);
    for (size_t i = 0; i < surplus.length / sizeof(int64_t); i++) {
        db_run(db, "DELETE FROM arrays WHERE id = ?", db_int(((const int64_t *)surplus.data)[i]));
        db->dropped_references = true;
    }
    bytes_free(&surplus);
}

bool attachments_add(struct db *db, const struct attachment *attachment, uint64_t free_bytes,
                     struct error *error)
{
    int64_t id = attachment->array_id, job_id = attachment->job_id;
    if (jobs_status(db, job_id) == JOB_ABSENT)
        return jobs_not_found(job_id, error);
    if (db_integer(db, "SELECT 1 FROM attachments WHERE array_id = ? AND job_id = ?", db_int(id),
                   db_int(job_id)))
        return true; /* a repeat */
    if (!db_integer(db, "SELECT 1 FROM arrays WHERE id = ?", db_int(id)))
        return error_set(error, ERROR_NOT_FOUND, "there is no array arr_%" PRId64, id);
    if (!db_run(db,
                "UPDATE arrays SET job_id = ? WHERE id = ?"
                " AND name IS NULL AND former_name IS NULL AND job_id IS NULL",
                db_int(job_id), db_int(id)))
        return error_set(error, ERROR_CONFLICT,
                         "arr_%" PRId64 " was uploaded under a name, or belongs to a job already",
                         id);
    db_run(db,
           "INSERT INTO attachments SELECT ?1, ?2, ?3, ?1, coalesce(sum(bytes), 0) FROM columns"
           " WHERE array_id = ?1",
           db_int(id), db_int(job_id), db_text(attachment->file));
    attachments_trim(db, free_bytes);
    return true;
}

bool attachments_find(struct db *db, struct attachment *attachment)
{
    sqlite3_stmt *row =
        db_query(db, "SELECT job_id, file, kept IS NOT NULL FROM attachments WHERE array_id = ?",
                 db_int(attachment->array_id));
    if (!db_next(db, row))
        return false;
    attachment->job_id = db_int_at(row, 0);
    attachment->file = db_copy_at(db, row, 1);
    attachment->is_kept = db_int_at(row, 2);
    db_done(row);
    return true;
}
