/*
 * A connection to the database, for one thread at a time. Outside store/ it is only passed along.
 *
 * Errors stick: after a failure, statements do nothing and yield no rows until db_check has been
 * heard and db_clear called. So a function runs its statements and checks once.
 */
#pragma once

#include <sqlite3.h>

#include "base/bytes.h"

enum {
    DB_CACHED_STATEMENTS = 256
};

struct db {
    sqlite3 *handle;
    struct error error;
    struct db *next_idle;
    struct bytes changes;      /* the open transaction's struct job_change items */
    struct bytes doomed_files; /* and the numbers of the files that its commit frees */
    bool dropped_references;   /* so some columns may now be garbage */
    struct bytes refused_jobs; /* struct refused_job items, which the next try is to fail */
    struct transition_run *transition_run;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } cache[DB_CACHED_STATEMENTS];
};

struct db_value {
    int type;
    int64_t integer;
    double real;
    const void *data; /* must outlast the statement's use */
    int64_t length;   /* -1 for text that ends in a NUL */
};

#define db_int(value) ((struct db_value){.type = SQLITE_INTEGER, .integer = (int64_t)(value)})
#define db_real(value) ((struct db_value){.type = SQLITE_FLOAT, .real = (value)})
/* A NULL pointer, or an id of 0, is stored as NULL. */
#define db_text(text) ((struct db_value){.type = SQLITE_TEXT, .data = (text), .length = -1})
#define db_blob(bytes, size) \
    ((struct db_value){.type = SQLITE_BLOB, .data = (bytes), .length = (int64_t)(size)})
#define db_id(id) ((struct db_value){.type = (id) ? SQLITE_INTEGER : SQLITE_NULL, .integer = (id)})

/* SQL that follows a text: whether the other is in it, whatever the case of A to Z. */
#define DB_CONTAINS(part)                       \
    "LIKE '%' || replace(replace(replace(" part \
    ", '!', '!!'), '%', '!%'), '_', '!_') || '%' ESCAPE '!'"

enum db_access {
    DB_WRITE,
    DB_READ,
    DB_READ_FROZEN /* while nothing can write; it then needs no right to the folder but to read */
};

struct db *db_open(const char *path, enum db_access access, struct error *error);
void db_close(struct db *db);

/* `sql` is a constant: its address finds the prepared statement. */
sqlite3_stmt *db_query_with(struct db *db, const char *sql, const struct db_value *values,
                            size_t count);
#define db_query(db, sql, ...)                                        \
    db_query_with(db, sql, (struct db_value[]){{0}, __VA_ARGS__} + 1, \
                  sizeof((struct db_value[]){{0}, __VA_ARGS__}) / sizeof(struct db_value) - 1)

/* Binds one more value by its name, such as ":id", if the statement has that. */
void db_bind(struct db *db, sqlite3_stmt *statement, const char *name, struct db_value value);

/* Gives statements a function, whose sqlite3_user_data is `db`, and which ends with db_return. */
void db_define(struct db *db, const char *name, int arity,
               void (*function)(sqlite3_context *call, int count, sqlite3_value **arguments));
void db_return(sqlite3_context *call, const struct db_value *value);

/* Moves to the next row. At the end it resets the statement; to leave early, call db_done. */
bool db_next(struct db *db, sqlite3_stmt *rows);
void db_done(sqlite3_stmt *rows);
/* The first column of the first row, or 0. */
int64_t db_first(struct db *db, sqlite3_stmt *rows);
/* Runs a statement to its end, and returns how many rows it changed. */
int64_t db_finish(struct db *db, sqlite3_stmt *rows);
#define db_integer(db, ...) db_first(db, db_query(db, __VA_ARGS__))
#define db_run(db, ...) db_finish(db, db_query(db, __VA_ARGS__))
/* Several statements, which are not cached. */
void db_script(struct db *db, const char *sql);

#define db_int_at(rows, index) sqlite3_column_int64(rows, index)
#define db_real_at(rows, index) sqlite3_column_double(rows, index)
#define db_text_at(rows, index) ((const char *)sqlite3_column_text(rows, index))
/* A copy for the caller to free; NULL for NULL, or after a failure. */
char *db_copy_at(struct db *db, sqlite3_stmt *rows, int index);

/* Appends a stretch of a long value, without loading the rest as a query would. */
void db_read_stretch(struct db *db, const char *table, const char *column, int64_t row,
                     size_t offset, size_t length, struct bytes *out);

static inline bool db_ok(const struct db *db)
{
    return db->error.code == ERROR_NONE;
}

/* Whether the fault lies with what was written, so that waiting would not mend it. */
static inline bool db_has_refused(const struct db *db)
{
    return db->error.code == ERROR_TOO_LARGE || db->error.code == ERROR_INTERNAL;
}

/* Whether any page has gone to the disk since this was last asked. */
bool db_has_written(struct db *db);

bool db_check(const struct db *db, struct error *error);
/* Forgets the error, and rolls back any open transaction. */
void db_clear(struct db *db);
