/* What the files of store/ share. */
#pragma once

#include <pthread.h>

#include "store/db.h"
#include "store/store.h"

struct store {
    char *database_path;
    int folder_fd; /* holds the lock */
    struct column_folder columns;
    struct db *writer;

    pthread_mutex_t readers_lock;
    struct db *idle_readers;

    pthread_mutex_t reserve_lock;
    int reserve_fd;
    atomic_bool has_reserve;
};

/* Gives up the disk space that was set aside. False if there was none. */
bool store_release_reserve(struct store *store);

/* Refuses another program's database, or a newer release's; else gives its format, 0 if empty. */
bool schema_check(struct db *db, int64_t *format, struct error *error);
bool schema_migrate(struct db *db, struct error *error);
/* Notes that the folder uses an optional part of the format. */
void schema_use_feature(struct db *db, const char *name);

/* What it takes to read a column's image. Every format has these. */
#define COLUMN_LAYOUT_FIELDS "dtype, rows, width, missing, words, word_bytes, file, checksum"
#define COLUMN_INFO_FIELDS                                                                      \
    COLUMN_LAYOUT_FIELDS ", sorted, min_bits, max_bits, shortest_word, longest_word,"           \
                         " alphabet_low, alphabet_high, keeps_blanks, time_digits, time_zone, " \
                         "series, first_row"
enum {
    COLUMN_LAYOUT_FIELD_COUNT = 8,
    COLUMN_INFO_FIELD_COUNT = 20
};

/* Begins the field of a job_inputs row that only keeps a replaced segment for a running job. */
#define HELD_SEGMENT_MARK "#"

/* Each reads its fields, which come first in the row. */
struct column_info columns_read_layout(struct db *db, sqlite3_stmt *row);
struct column_info columns_read_info(struct db *db, sqlite3_stmt *row);
/* At most one of the owners is not 0. Returns the column's id. */
int64_t columns_insert(struct db *db, int64_t array_id, int64_t job_id, const char *name,
                       const struct column_info *info, const void *image);
/* Rows of COLUMN_INFO_FIELDS and `image`, for the segments of a prefix from a row on, in order. */
sqlite3_stmt *columns_query_segments(struct db *db, const struct column_info *prefix,
                                     uint64_t from);
/*
 * Opens a column's segments from a row on, and appends each struct column, for the caller to close
 * whatever the outcome. A column that is no prefix is its own only segment.
 */
bool columns_open_segments(struct db *db, const struct column_folder *folder, int64_t id,
                           const struct column_info *info, uint64_t from, struct bytes *segments,
                           struct error *error);
/* Deletes the columns that nothing refers to any more, and dooms their files. */
void columns_collect(struct db *db);

/* Once, for the writer's connection. */
void endings_recover(struct db *db);
bool endings_any_awaited(struct db *db, int64_t first, int64_t last);
/* Puts an ended job in line, if another waits for it. */
void endings_add(struct db *db, int64_t id);
/* Whose turn it is, or 0. */
int64_t endings_first(struct db *db);
/* Sends a job to the back of the line, or out of it if none waits for it any more. */
void endings_end_turn(struct db *db, int64_t id);

/* Fails the jobs whose start or outcome the database has refused. */
void jobs_fail_refused(struct db *db);
/* Queues all running jobs again, in a transaction of its own that no hook hears of. */
void jobs_requeue_running(struct db *db);
/* A JSON list for json_each: of one kind, or with NULL, of all. */
void records_list_kinds(struct bytes *list, const char *only);
