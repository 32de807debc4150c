#include "store/timings.h"

#include "store/db.h"

#define SUCCEEDED " FROM jobs INDEXED BY jobs_by_status WHERE status = 'succeeded' AND kind = ?1"

/* Visits the newest job with an id up to `highest`, and returns its id, or 0. */
static int64_t visit_newest(struct db *db, const struct kind *kind, int64_t highest,
                            timing_visitor *visit, void *context)
{
    sqlite3_stmt *row =
        db_query(db,
                 "SELECT id, batch_size, size, compute_ms, device, algorithm FROM job_timings"
                 " WHERE id = (SELECT id" SUCCEEDED " AND id <= ?2 ORDER BY id DESC LIMIT 1)",
                 db_text(kind->name), db_int(highest));
    if (!db_next(db, row))
        return 0;
    struct timing timing = {
        .id = db_int_at(row, 0),
        .batch_size = db_int_at(row, 1),
        .size = db_real_at(row, 2),
        .compute_ms = db_real_at(row, 3),
        .device_name = db_text_at(row, 4),
        .algorithm = db_text_at(row, 5),
    };
    if (sqlite3_errcode(db->handle) == SQLITE_NOMEM)
        error_memory(&db->error);
    else
        visit(context, &timing);
    db_done(row);
    return timing.id;
}

void timings_sample(struct db *db, const struct kind *kind, int64_t stored, int64_t limit,
                    timing_visitor *visit, void *context)
{
    int64_t oldest = db_integer(db, "SELECT id" SUCCEEDED " ORDER BY id", db_text(kind->name));
    int64_t spread = stored > limit ? limit / 2 : 0;
    int64_t id = INT64_MAX;
    for (int64_t left = limit; left > 0 && id > oldest; left--) {
        int64_t stride = left <= spread ? MAX((id - oldest) / left, 1) : 1;
        id = visit_newest(db, kind, id - stride, visit, context);
    }
}
