/*
 * The one way in which a stored job's state changes. Most of what a small job costs SQLite is the
 * setting up of statements, so one statement takes each run of neighbouring ids, and calls back
 * for what differs between their rows.
 */
#pragma once

#include "store/db.h"
#include "store/jobs.h"

struct transition {
    struct job_change change;      /* `from`, `kind` and `total_ms` are filled in */
    const struct db_value *values; /* which the statement reads as given(id, INDEX) */
    bool is_made;
};

#define WHERE_LEGAL \
    " WHERE id BETWEEN :first AND :last AND may_change(id, status, kind, created_at)"
#define UPDATE_JOBS(assignments) \
    "UPDATE jobs SET " assignments ", status = new_status(id)" WHERE_LEGAL

/* Once, for the writer's connection. */
void transitions_define(struct db *db);
/*
 * Makes and notes those that are legal, by a statement that ends in WHERE_LEGAL. Returns the id of
 * the last job that it came to, which is the cause if the database refused.
 */
int64_t transitions_make(struct db *db, sqlite3_stmt *statement, struct transition *transitions,
                         size_t count);
