#include "store/settings.h"

#include "base/clock.h"
#include "store/internal.h"

#define KEY_LIFE_US (INT64_C(48) * 3600 * 1000000)

bool settings_paused(struct db *db)
{
    return db_integer(db, "SELECT value FROM settings WHERE name = 'paused'");
}

void settings_set_paused(struct db *db, bool paused)
{
    db_run(db, "REPLACE INTO settings VALUES ('paused', ?)", db_int(paused));
}

bool settings_recall_key(struct db *db, struct idempotency *request, struct error *error)
{
    sqlite3_stmt *row = db_query(
        db, "SELECT body_hash = ?, first_job, job_count FROM idempotency_keys WHERE key = ?",
        db_blob(request->body_hash, sizeof request->body_hash), db_text(request->key));
    bool same_body = true;
    request->first_job = 0;
    while (db_next(db, row)) {
        same_body = db_int_at(row, 0);
        request->first_job = db_int_at(row, 1);
        request->job_count = db_int_at(row, 2);
    }
    return same_body ||
           error_at(error, ERROR_CONFLICT, "Idempotency-Key",
                    "this Idempotency-Key came with another body before; use a new key");
}

/* Each new key retires up to two old ones, so the table needs no sweeping. */
void settings_remember_key(struct db *db, const struct idempotency *request)
{
    int64_t now = clock_wall_us();
    db_run(db,
           "DELETE FROM idempotency_keys WHERE key IN"
           " (SELECT key FROM idempotency_keys WHERE created_at < ? LIMIT 2)",
           db_int(now - KEY_LIFE_US));
    db_run(db,
           "INSERT INTO idempotency_keys (key, body_hash, first_job, job_count, created_at)"
           " VALUES (?, ?, ?, ?, ?)",
           db_text(request->key), db_blob(request->body_hash, sizeof request->body_hash),
           db_int(request->first_job), db_int(request->job_count), db_int(now));
}
