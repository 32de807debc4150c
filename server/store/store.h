/*
 * A data folder: the database, which is the record, and the files of its large columns.
 * docs/format.md is the contract for both. Nothing outside store/ sees SQLite.
 *
 * store.c opens the folder, through schema.c's migrations, and lends connections to readers. Every
 * change is made on the one thread of writer.c. Either way the caller holds a `struct db`, and
 * passes it to the file for the rows that it wants: jobs.c changes jobs, and endings.c lists those
 * that others have yet to hear of; records.c, ready.c and timings.c read them; arrays.c, over
 * columns.c, has the data, which append.c adds to; settings.c and expiry.c the rest. offline.c
 * checks and copies a folder from outside its daemon.
 */
#pragma once

#include "column/column.h"

#define STORE_DATABASE "clerkd.db"
#define STORE_COLUMNS "columns"

struct db;
struct store;

/* Locks the folder, brings it to this release's format, and undoes what a crash left behind. */
struct store *store_open(const char *path, struct error *error);
void store_close(struct store *store);

struct column_folder *store_folder(struct store *store);

/* A connection that sees one committed state until it is handed back. Never waits for a write. */
struct db *store_begin_read(struct store *store, struct error *error);
/* Fills `error` and returns false if the database failed meanwhile. */
bool store_end_read(struct store *store, struct db *db, struct error *error);

/* False, with the error that new work should get, while the disk is full. */
bool store_check_room(struct store *store, struct error *error);

/* Removes the files, if any, of `count` numbers from `first`: a task has come to nothing. */
void store_remove_files(struct store *store, uint64_t first, uint64_t count);

/* Whether all has gone well on this connection, and a way to fail its transaction. */
bool store_ok(const struct db *db);
void store_fail(struct db *db, const struct error *error);
