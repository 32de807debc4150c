/*
 * The database's format is its user_version. Format 1 is schema.sql, which never changes once it
 * is released. Each later format is one more script in `migrations`, and a new folder goes through
 * all of them, so every test exercises the path that an old folder takes.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/embedded.h"
#include "base/log.h"
#include "store/internal.h"

#define APPLICATION_ID 0x636c726b /* "clrk" */

static const char *const migrations[] = {"schema.sql", "server/store/format_2.sql"};

/* Whoever learns to read and write an optional part of the format adds its name here. */
#define KNOWN_FEATURES "'missing', 'series', 'types'"

static bool check_features(struct db *db, struct error *error)
{
    sqlite3_stmt *row =
        db_query(db, "SELECT name FROM features WHERE name NOT IN (" KNOWN_FEATURES ")");
    if (!db_next(db, row))
        return db_check(db, error);
    error_fill(error, ERROR_CONFLICT, "",
               "the data folder uses \"%.100s\", a feature of a newer release. Upgrade clerkd",
               db_text_at(row, 0));
    db_done(row);
    return false;
}

void schema_use_feature(struct db *db, const char *name)
{
    db_run(db, "INSERT OR IGNORE INTO features VALUES (?)", db_text(name));
}

bool schema_check(struct db *db, int64_t *format, struct error *error)
{
    int64_t application = db_integer(db, "PRAGMA application_id");
    bool empty = db_integer(db, "SELECT count(*) FROM sqlite_schema") == 0;
    *format = db_integer(db, "PRAGMA user_version");
    if (!db_check(db, error))
        return false;
    if (!empty && (application != APPLICATION_ID || *format < 1))
        return error_set(error, ERROR_CONFLICT,
                         STORE_DATABASE " is another program's database; choose another --data");
    if (*format > (int64_t)COUNT_OF(migrations))
        return error_set(error, ERROR_CONFLICT,
                         "the data folder has format %" PRId64 ", from a newer release; this one "
                         "reads up to %zu. Upgrade clerkd",
                         *format, COUNT_OF(migrations));
    return *format < 2 || check_features(db, error);
}

bool schema_migrate(struct db *db, struct error *error)
{
    int64_t format;
    if (!schema_check(db, &format, error))
        return false;
    db_script(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                  "PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192;"
                  "PRAGMA journal_size_limit = 16777216");
    if (format > 0 && format < (int64_t)COUNT_OF(migrations))
        log_info("bringing the data folder from format %" PRId64 " to %zu", format,
                 COUNT_OF(migrations));
    db_script(db, "PRAGMA temp_store = FILE"); /* a statement keeps each page that it changes */
    for (; format < (int64_t)COUNT_OF(migrations); format++) {
        char stamp[128];
        snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %" PRId64,
                 APPLICATION_ID, format + 1);
        db_script(db, "BEGIN IMMEDIATE");
        db_script(db, embedded_find(migrations[format])->data);
        db_script(db, stamp);
        db_script(db, "COMMIT");
    }
    db_script(db, "PRAGMA temp_store = MEMORY");
    return db_check(db, error);
}
