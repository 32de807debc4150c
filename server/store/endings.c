/*
 * The ended jobs that others still wait for, in the order of their turns. A temporary table holds
 * them, so that it is undone with its transaction; job_inputs is the record, from which a start
 * fills it again.
 */
#include "store/internal.h"

void endings_recover(struct db *db)
{
    db_script(db, "CREATE TEMP TABLE endings (job_id INTEGER UNIQUE);"
                  "INSERT INTO endings SELECT id FROM jobs WHERE finished_at IS NOT NULL AND id IN"
                  " (SELECT source_job FROM job_inputs WHERE source_job IS NOT NULL)");
}

bool endings_any_awaited(struct db *db, int64_t first, int64_t last)
{
    return db_integer(db, "SELECT 1 FROM job_inputs WHERE source_job BETWEEN ? AND ?",
                      db_int(first), db_int(last));
}

void endings_add(struct db *db, int64_t id)
{
    if (endings_any_awaited(db, id, id))
        db_run(db, "INSERT OR IGNORE INTO endings VALUES (?)", db_int(id));
}

int64_t endings_first(struct db *db)
{
    return db_integer(db, "SELECT job_id FROM endings ORDER BY rowid");
}

void endings_end_turn(struct db *db, int64_t id)
{
    db_run(db, "DELETE FROM endings WHERE job_id = ?", db_int(id));
    endings_add(db, id);
}
