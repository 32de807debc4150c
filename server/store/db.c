#include "store/db.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool check(struct db *db, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    const char *cause = sqlite3_errmsg(db->handle);
    if (!db_ok(db))
        return false;
    if (status == SQLITE_NOMEM)
        return error_memory(&db->error);
    if (status == SQLITE_TOOBIG)
        return error_set(&db->error, ERROR_TOO_LARGE, "a record is too large for the database");
    if (status == SQLITE_ERROR || status == SQLITE_CONSTRAINT || status == SQLITE_MISUSE)
        return error_set(&db->error, ERROR_INTERNAL, "the database refused a statement: %s", cause);
    return error_set(&db->error, ERROR_STORAGE,
                     "the database failed: %s; check the data folder's disk and its free space",
                     cause);
}

static void connect_to(struct db *db, const char *name, int flags)
{
    check(db, sqlite3_open_v2(name, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL));
}

/*
 * A reader of a WAL database makes two files beside it. With no log, `immutable` spares both. With
 * one, a connection that believes itself alone keeps the log's index in its own memory.
 */
static void connect_frozen(struct db *db, const char *path)
{
    struct bytes log = {0}, uri = {0};
    bytes_printf(&log, "%s-wal", path);
    bytes_puts(&uri, "file:");
    for (const char *at = path; *at; at++)
        bytes_printf(&uri, "%%%02X", (unsigned char)*at);
    if (bytes_check(&log, &db->error))
        bytes_puts(&uri, access(log.data, F_OK) == 0 ? "?vfs=unix-none" : "?immutable=1");
    if (db_ok(db) && bytes_check(&uri, &db->error))
        connect_to(db, uri.data, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
    if (db_ok(db))
        check(db, sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL));
    db_script(db, "PRAGMA locking_mode = EXCLUSIVE");
    bytes_free(&log);
    bytes_free(&uri);
}

struct db *db_open(const char *path, enum db_access access, struct error *error)
{
    struct db *db = calloc(1, sizeof *db);
    if (!db) {
        error_memory(error);
        return NULL;
    }
    if (access == DB_READ_FROZEN)
        connect_frozen(db, path);
    else
        connect_to(db, path,
                   access == DB_WRITE ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE
                                      : SQLITE_OPEN_READONLY);
    db_script(db, "PRAGMA busy_timeout = 5000; PRAGMA temp_store = MEMORY");
    if (db_check(db, error))
        return db;
    error_prepend(error, "%s", path);
    db_close(db);
    return NULL;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    for (size_t i = 0; i < DB_CACHED_STATEMENTS; i++)
        sqlite3_finalize(db->cache[i].statement);
    sqlite3_close(db->handle);
    bytes_free(&db->changes);
    bytes_free(&db->doomed_files);
    bytes_free(&db->refused_jobs);
    free(db);
}

static sqlite3_stmt *prepare(struct db *db, const char *sql)
{
    size_t slot = (uintptr_t)sql / 8 % DB_CACHED_STATEMENTS;
    while (db->cache[slot].sql && db->cache[slot].sql != sql) /* there are far fewer than slots */
        slot = (slot + 1) % DB_CACHED_STATEMENTS;
    sqlite3_stmt **statement = &db->cache[slot].statement;
    if (!*statement && check(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                    statement, NULL)))
        db->cache[slot].sql = sql;
    return *statement;
}

static int bind(sqlite3_stmt *statement, int index, const struct db_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, index, value->data, (int)value->length, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value->data, value->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

sqlite3_stmt *db_query_with(struct db *db, const char *sql, const struct db_value *values,
                            size_t count)
{
    sqlite3_stmt *statement = db_ok(db) ? prepare(db, sql) : NULL;
    for (size_t i = 0; i < count && db_ok(db); i++)
        check(db, bind(statement, (int)i + 1, &values[i]));
    return statement;
}

void db_bind(struct db *db, sqlite3_stmt *statement, const char *name, struct db_value value)
{
    int index = db_ok(db) ? sqlite3_bind_parameter_index(statement, name) : 0;
    if (index > 0)
        check(db, bind(statement, index, &value));
}

void db_define(struct db *db, const char *name, int arity,
               void (*function)(sqlite3_context *call, int count, sqlite3_value **arguments))
{
    check(db, sqlite3_create_function(db->handle, name, arity, SQLITE_UTF8 | SQLITE_DIRECTONLY, db,
                                      function, NULL, NULL));
}

void db_return(sqlite3_context *call, const struct db_value *value)
{
    if (value->type == SQLITE_INTEGER)
        sqlite3_result_int64(call, value->integer);
    else if (value->type == SQLITE_FLOAT)
        sqlite3_result_double(call, value->real);
    else if (value->type == SQLITE_TEXT)
        sqlite3_result_text(call, value->data, (int)value->length, SQLITE_STATIC);
    else if (value->type == SQLITE_BLOB)
        sqlite3_result_blob64(call, value->data, value->length, SQLITE_STATIC);
}

bool db_next(struct db *db, sqlite3_stmt *rows)
{
    int status = db_ok(db) ? sqlite3_step(rows) : SQLITE_DONE;
    if (status == SQLITE_ROW)
        return true;
    check(db, status);
    db_done(rows);
    return false;
}

void db_done(sqlite3_stmt *rows)
{
    sqlite3_reset(rows);
}

int64_t db_first(struct db *db, sqlite3_stmt *rows)
{
    int64_t value = db_next(db, rows) ? db_int_at(rows, 0) : 0;
    db_done(rows);
    return value;
}

int64_t db_finish(struct db *db, sqlite3_stmt *rows)
{
    while (db_next(db, rows))
        continue;
    return db_ok(db) ? sqlite3_changes64(db->handle) : 0;
}

void db_script(struct db *db, const char *sql)
{
    if (db_ok(db))
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

char *db_copy_at(struct db *db, sqlite3_stmt *rows, int index)
{
    if (sqlite3_column_type(rows, index) == SQLITE_NULL)
        return NULL;
    const char *text = db_text_at(rows, index);
    char *copy = text ? strdup(text) : NULL;
    if (!copy)
        error_memory(&db->error);
    return copy;
}

void db_read_stretch(struct db *db, const char *table, const char *column, int64_t row,
                     size_t offset, size_t length, struct bytes *out)
{
    sqlite3_blob *blob;
    char *end = bytes_reserve(out, length);
    if (!db_ok(db) || !bytes_check(out, &db->error) ||
        !check(db, sqlite3_blob_open(db->handle, "main", table, column, row, 0, &blob)))
        return;
    if (check(db, sqlite3_blob_read(blob, end, (int)length, (int)offset)))
        bytes_resize(out, out->length + length);
    sqlite3_blob_close(blob);
}

bool db_check(const struct db *db, struct error *error)
{
    if (db_ok(db))
        return true;
    *error = db->error;
    return false;
}

bool db_has_written(struct db *db)
{
    int pages = 0, unused;
    sqlite3_db_status(db->handle, SQLITE_DBSTATUS_CACHE_WRITE, &pages, &unused, true);
    return pages > 0;
}

void db_clear(struct db *db)
{
    db->error.code = ERROR_NONE;
    if (!sqlite3_get_autocommit(db->handle))
        db_run(db, "ROLLBACK");
    db->error.code = ERROR_NONE;
}
