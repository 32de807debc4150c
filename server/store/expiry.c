#include "store/expiry.h"

#include <stdlib.h>

#include "base/clock.h"
#include "store/internal.h"
#include "store/jobs.h"

enum {
    STEP = 256
};
/* Even over the size limit, a client gets this long to fetch its result or use its upload. */
#define GRACE_US (INT64_C(60) * 1000000)

/* Each takes the field of `columns` that names an owner, and that owner's id. */
#define IN_USE(owner, id)                                                                          \
    "EXISTS (SELECT 1 FROM columns JOIN job_inputs ON column_id = columns.id WHERE columns." owner \
    " = " id ")"
#define JOB_IN_USE "(ended.id IN endings OR " IN_USE("job_id", "ended.id") ")"
#define ARRAY_IN_USE IN_USE("array_id", "arrays.id")
#define OLDEST_ARRAYS(condition)                                                           \
    "SELECT id, created_at, (SELECT total(bytes) FROM columns WHERE array_id = arrays.id)" \
    " FROM arrays WHERE " condition " AND NOT " ARRAY_IN_USE " ORDER BY id LIMIT ?"
#define IS_ATTACHED "id IN (SELECT kept FROM attachments WHERE kept IS NOT NULL)"

struct expiry_item {
    int64_t id, since, bytes;
    bool is_job;
};

static size_t load(struct db *db, sqlite3_stmt *rows, bool is_job, struct expiry_item *items)
{
    size_t count = 0;
    while (db_next(db, rows))
        items[count++] = (struct expiry_item){.id = db_int_at(rows, 0),
                                              .since = db_int_at(rows, 1),
                                              .bytes = db_int_at(rows, 2),
                                              .is_job = is_job};
    return count;
}

static size_t load_oldest_jobs(struct db *db, struct expiry_item *items)
{
    struct bytes names = {0};
    records_list_kinds(&names, NULL);
    bytes_check(&names, &db->error);
    sqlite3_stmt *rows = db_query(
        db,
        "SELECT id, finished_at, length(request) + coalesce(length(result), 0) + 200 +"
        " (SELECT total(bytes) FROM columns WHERE job_id = jobs.id) FROM jobs WHERE id IN"
        " (SELECT id FROM jobs AS ended INDEXED BY jobs_by_status"
        " WHERE status IN ('succeeded', 'failed', 'cancelled')"
        " AND kind IN (SELECT value FROM json_each(?)) AND NOT " JOB_IN_USE " ORDER BY id LIMIT ?)",
        db_text(names.data), db_int(STEP));
    size_t count = load(db, rows, true, items);
    bytes_free(&names);
    return count;
}

static size_t load_oldest_arrays(struct db *db, struct expiry_item *items)
{
    return load(db, db_query(db, OLDEST_ARRAYS("TRUE"), db_int(STEP)), false, items);
}

static int64_t bytes_in_use(struct db *db)
{
    int64_t pages = db_integer(db, "PRAGMA page_count") - db_integer(db, "PRAGMA freelist_count");
    return pages * db_integer(db, "PRAGMA page_size") +
           db_integer(
               db, "SELECT total(bytes) FROM columns INDEXED BY columns_by_file WHERE file != 0");
}

static int by_age(const void *a, const void *b)
{
    int64_t first = ((const struct expiry_item *)a)->since,
            second = ((const struct expiry_item *)b)->since;
    return (first > second) - (first < second);
}

static void discard(struct db *db, const struct expiry_item *item)
{
    struct error ignored; /* it has ended, so it can be deleted */
    if (item->is_job)
        jobs_delete(db, item->id, &ignored);
    else
        db_run(db, "DELETE FROM arrays WHERE id = ?", db_int(item->id));
    db->dropped_references = true;
}

/* An attachment is a copy of its sender's file, so no result or array makes way for one. */
static bool discard_attachments(struct db *db, int64_t excess)
{
    struct expiry_item items[STEP];
    size_t count = load(db, db_query(db, OLDEST_ARRAYS(IS_ATTACHED), db_int(STEP)), false, items);
    for (size_t i = 0; i < count && excess > 0; i++) {
        discard(db, &items[i]);
        excess -= items[i].bytes;
    }
    return count > 0;
}

bool expiry_step(struct db *db, const struct retention_limits *limits)
{
    if (limits->age_s == 0 && limits->bytes == 0)
        return false;
    int64_t excess = limits->bytes ? bytes_in_use(db) - (int64_t)limits->bytes : 0;
    if (excess > 0 && discard_attachments(db, excess))
        return true;

    struct expiry_item items[2 * STEP];
    size_t count = load_oldest_jobs(db, items), deleted = 0;
    count += load_oldest_arrays(db, items + count);
    qsort(items, count, sizeof *items, by_age);
    for (; deleted < MIN(count, STEP); deleted++) {
        int64_t age_us = clock_wall_us() - items[deleted].since;
        bool too_old = limits->age_s > 0 && (double)age_us > limits->age_s * 1e6;
        if (!too_old && !(excess > 0 && age_us > GRACE_US))
            break;
        discard(db, &items[deleted]);
        excess -= items[deleted].bytes;
    }
    return deleted > 0;
}
