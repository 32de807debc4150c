#include "store/inventory.h"

#include <stdlib.h>
#include <sys/statvfs.h>

#include "store/db.h"

#define IS_REPLACED                                                                \
    "(arrays.former_name IS NOT NULL AND NOT EXISTS (SELECT 1 FROM arrays AS heir" \
    " JOIN columns ON array_id = heir.id WHERE heir.name = arrays.former_name"     \
    " AND +series = (SELECT series FROM columns WHERE array_id = arrays.id LIMIT 1)))"

/* The images that are told apart. A series counts for the longest array that is made of it. */
#define IMAGES                                                                             \
    "SELECT array_id, job_id, bytes, file FROM columns INDEXED BY columns_by_file"         \
    " WHERE file != 0 AND first_row IS NULL"                                               \
    " UNION ALL SELECT array_id, NULL, bytes, 0 FROM arrays CROSS JOIN columns"            \
    " ON array_id = arrays.id WHERE arrays.job_id IS NULL AND file = 0 AND series IS NULL" \
    " UNION ALL SELECT (SELECT array_id FROM columns WHERE series = segment.series"        \
    " AND first_row IS NULL ORDER BY rows DESC, id DESC), NULL, bytes, file FROM columns"  \
    " AS segment INDEXED BY columns_by_series WHERE series IS NOT NULL AND first_row IS NOT NULL"

#define HAS_THE_NAME "coalesce(name, former_name) " DB_CONTAINS("?2")

int64_t inventory_previous(struct db *db, const struct upload_filter *filter, int64_t before)
{
    return db_integer(db,
                      "SELECT id FROM arrays WHERE id < ?1 AND (?2 IS NULL OR " HAS_THE_NAME ")"
                      " AND (NOT ?3 OR " IS_REPLACED ")"
                      " AND id NOT IN (SELECT array_id FROM attachments) ORDER BY id DESC",
                      db_int(before), db_text(filter->search), db_int(filter->only_replaced));
}

static void count_user(struct disk_users *users, struct disk_user user)
{
    users->bytes += user.bytes;
    if (!user.id)
        return; /* deleted, and still read by a job */
    users->count++;
    for (size_t i = 0; i < INVENTORY_LARGEST; i++) {
        struct disk_user other = users->largest[i];
        if (!other.id || user.bytes > other.bytes) {
            users->largest[i] = user;
            user = other;
        }
    }
}

/* `sql` selects a name and a kind by an id. */
static void name_users(struct db *db, struct disk_users *users, const char *sql)
{
    for (struct disk_user *user = users->largest; user < users->largest + INVENTORY_LARGEST;
         user++) {
        sqlite3_stmt *row = db_query(db, sql, db_int(user->id));
        while (db_next(db, row)) {
            user->name = db_copy_at(db, row, 0);
            user->kind = db_copy_at(db, row, 1);
        }
    }
}

void inventory_measure(struct db *db, struct disk_use *use)
{
    *use = (struct disk_use){.record_bytes = db_integer(db, "PRAGMA page_count") *
                                             db_integer(db, "PRAGMA page_size")};
    sqlite3_stmt *row =
        db_query(db, "SELECT iif(arrays.job_id IS NULL, arrays.id, NULL) AS upload,"
                     " coalesce(arrays.job_id, image.job_id) AS job, sum(bytes),"
                     " sum(iif(file, 0, bytes)), " IS_REPLACED " FROM (" IMAGES ") AS image"
                     " LEFT JOIN arrays ON arrays.id = image.array_id GROUP BY upload, job");
    while (db_next(db, row)) {
        int64_t upload = db_int_at(row, 0);
        struct disk_user user = {.id = upload ? upload : db_int_at(row, 1),
                                 .bytes = db_int_at(row, 2),
                                 .is_replaced = db_int_at(row, 4)};
        count_user(upload ? &use->uploads : &use->jobs, user);
        use->record_bytes -= db_int_at(row, 3);
        use->replaced_count += user.is_replaced;
        use->replaced_bytes += user.is_replaced ? user.bytes : 0;
    }
    name_users(db, &use->uploads,
               "SELECT coalesce(name, former_name), NULL FROM arrays WHERE id = ?");
    name_users(db, &use->jobs, "SELECT label, kind FROM jobs WHERE id = ?");
}

void inventory_free(struct disk_use *use)
{
    for (size_t i = 0; i < INVENTORY_LARGEST; i++) {
        free(use->uploads.largest[i].name);
        free(use->jobs.largest[i].name);
        free(use->jobs.largest[i].kind);
    }
}

bool inventory_free_bytes(struct store *store, uint64_t *bytes, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(store_folder(store)->fd, &disk) != 0)
        return error_errno(error, "cannot measure the data folder's disk");
    *bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    return true;
}
