#include "store/labels.h"

#include <stdlib.h>

#include "store/db.h"

#define HAS_THE_PART "label " DB_CONTAINS("?1")

/* Backwards, since labels that count up then give their newest jobs first. */
#define MATCHES                                                                              \
    "SELECT id FROM jobs INDEXED BY jobs_by_label WHERE label IS NOT NULL AND " HAS_THE_PART \
    " AND id < ?2 AND (?3 IS NULL OR status = ?3) AND (?4 IS NULL OR kind = ?4)"             \
    " AND (?5 IS NULL OR label = ?5) ORDER BY label DESC"

static int newer_first(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left < right) - (left > right);
}

/* SQLite's ORDER BY id LIMIT is slower than this, where most labels match. */
bool labels_search(struct db *db, const struct record_filter *filter, struct bytes *ids)
{
    size_t limit = (size_t)filter->limit, wanted = limit + 1, count = 0;
    int64_t *newest = malloc(2 * wanted * sizeof *newest), oldest_wanted = 0;
    if (!newest)
        return error_memory(&db->error);
    const char *status = filter->status == JOB_ABSENT ? NULL : job_status_name(filter->status);
    sqlite3_stmt *row = db_query(db, MATCHES, db_text(filter->search), db_int(filter->before),
                                 db_text(status), db_text(filter->kind), db_text(filter->label));
    while (db_next(db, row)) {
        newest[count] = db_int_at(row, 0);
        if (newest[count] > oldest_wanted && ++count == 2 * wanted) {
            qsort(newest, count, sizeof *newest, newer_first);
            count = wanted;
            oldest_wanted = newest[count - 1];
        }
    }
    qsort(newest, count, sizeof *newest, newer_first);
    bytes_append(ids, newest, MIN(count, limit) * sizeof *newest);
    bytes_check(ids, &db->error);
    free(newest);
    return count > limit;
}
