#include "store/settings.h"

#include <string.h>

#include "base/clock.h"
#include "store/internal.h"

#define MAX_KEY_BYTES 255
#define KEY_LIFE_US (INT64_C(48) * 3600 * 1000000)

bool settings_paused(struct db *db)
{
    return db_integer(db, "SELECT value FROM settings WHERE name = 'paused'");
}

void settings_set_paused(struct db *db, bool paused)
{
    db_run(db, "REPLACE INTO settings VALUES ('paused', ?)", db_int(paused));
}

bool settings_check_key(const char *key, struct error *error)
{
    if (key[0] && strlen(key) <= MAX_KEY_BYTES)
        return true;
    return error_invalid(error, "Idempotency-Key", "Idempotency-Key must be 1 to %d bytes",
                         MAX_KEY_BYTES);
}

bool settings_recall_key(struct db *db, struct idempotency *request, struct error *error)
{
    sqlite3_stmt *row = db_query(
        db,
        "SELECT body_hash = ?, first_job, job_count, array_id FROM idempotency_keys WHERE key = ?",
        db_blob(request->body_hash, sizeof request->body_hash), db_text(request->key));
    bool same_body = true;
    request->first_job = request->array_id = 0;
    while (db_next(db, row)) {
        same_body = db_int_at(row, 0);
        request->first_job = db_int_at(row, 1);
        request->job_count = db_int_at(row, 2);
        request->array_id = db_int_at(row, 3);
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
    db_run(
        db,
        "INSERT INTO idempotency_keys (key, body_hash, first_job, job_count, created_at, array_id)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        db_text(request->key), db_blob(request->body_hash, sizeof request->body_hash),
        db_int(request->first_job), db_int(request->job_count), db_int(now),
        db_id(request->array_id));
}
