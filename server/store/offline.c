#include "store/offline.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "store/internal.h"

#define UNFINISHED_DATABASE STORE_DATABASE ".partial"
enum {
    BACKUP_TRIES = 100
};

#define OWNER "coalesce('arr_' || array_id, 'job_' || job_id) || coalesce(':' || name, '')"
#define IS_PREFIX "(series IS NOT NULL AND first_row IS NULL)"
#define NEWEST_PREFIX                                                                              \
    "(SELECT " OWNER " FROM columns AS prefix WHERE prefix.series = columns.series AND " IS_PREFIX \
    " ORDER BY rows DESC LIMIT 1)"
#define NEXT_IMAGE(sharer, condition)                                         \
    "SELECT " COLUMN_LAYOUT_FIELDS ", id, image, coalesce(" OWNER ", " sharer \
    ", 'an input of a waiting job') FROM columns WHERE id > ?" condition " ORDER BY id"

struct data_folder {
    const char *path;
    int fd;
    struct db *db;
    int64_t format;
    struct column_folder columns;
};

static const char *join(char path[PATH_MAX], const char *folder, const char *name)
{
    snprintf(path, PATH_MAX, "%s%s/%s", folder[0] == '/' ? "" : "./", folder, name);
    return path;
}

/*
 * A folder that we cannot write is read as frozen, unless a daemon is serving it and so has made
 * the files that a reader needs. The lock that tells this also keeps one from starting meanwhile.
 */
static enum db_access choose_access(const struct data_folder *folder)
{
    if (faccessat(folder->fd, ".", W_OK, AT_EACCESS) == 0)
        return DB_READ;
    bool is_served = flock(folder->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    return is_served ? DB_READ : DB_READ_FROZEN;
}

/* Needs close_folder, whatever the outcome. */
static bool open_folder(struct data_folder *folder, const char *path, const char *database,
                        struct error *error)
{
    char joined[PATH_MAX];
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    *folder = (struct data_folder){.path = path, .fd = open(path, flags), .columns.fd = -1};
    if (folder->fd >= 0)
        folder->columns.fd = openat(folder->fd, STORE_COLUMNS, flags);
    if (folder->columns.fd < 0)
        return error_errno(error, "%s is no data folder; name one with --data", path);
    folder->db = db_open(join(joined, path, database), choose_access(folder), error);
    return folder->db && schema_check(folder->db, &folder->format, error);
}

static void close_folder(struct data_folder *folder)
{
    db_close(folder->db);
    if (folder->columns.fd >= 0)
        close(folder->columns.fd);
    if (folder->fd >= 0)
        close(folder->fd);
}

static size_t check_database(struct db *db, FILE *report)
{
    size_t faults = 0;
    sqlite3_stmt *rows = db_query(
        db,
        "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok' UNION ALL"
        " SELECT 'a row of ' || \"table\" || ' refers to nothing' FROM pragma_foreign_key_check");
    for (; db_next(db, rows); faults++)
        fprintf(report, STORE_DATABASE ": %s\n", db_text_at(rows, 0));
    return faults;
}

/* Each segment must start where another ends, and each prefix end within one. */
static size_t check_series(struct db *db, FILE *report)
{
    size_t faults = 0;
    sqlite3_stmt *rows = db_query(
        db,
        "SELECT coalesce(" OWNER ", " NEWEST_PREFIX ") FROM columns WHERE series IS NOT NULL AND"
        " coalesce(first_row, rows) > coalesce((SELECT first_row + rows FROM columns AS segment"
        " WHERE segment.series = columns.series AND segment.first_row < "
        "coalesce(columns.first_row, columns.rows)"
        " ORDER BY segment.first_row DESC LIMIT 1), 0)");
    for (; db_next(db, rows); faults++)
        fprintf(report, "%s: some of its appended rows are gone\n", db_text_at(rows, 0));
    return faults;
}

/* Reads the first column after `*id`, in a snapshot of its own, so that the log can shrink. */
static bool check_next_column(struct data_folder *folder, int64_t *id, size_t *faults, FILE *report)
{
    struct db *db = folder->db;
    sqlite3_stmt *row =
        folder->format < 2
            ? db_query(db, NEXT_IMAGE("NULL", ""), db_int(*id))
            : db_query(db, NEXT_IMAGE(NEWEST_PREFIX, " AND NOT " IS_PREFIX), db_int(*id));
    if (!db_next(db, row))
        return false;
    struct column_info info = columns_read_layout(db, row);
    struct column column = {0};
    struct error error;
    char owner[256];
    *id = db_int_at(row, COLUMN_LAYOUT_FIELD_COUNT);
    snprintf(owner, sizeof owner, "%s", db_text_at(row, COLUMN_LAYOUT_FIELD_COUNT + 2));
    const void *image = sqlite3_column_blob(row, COLUMN_LAYOUT_FIELD_COUNT + 1);
    bool sound = column_open(&column, &info, &folder->columns, image,
                             sqlite3_column_bytes(row, COLUMN_LAYOUT_FIELD_COUNT + 1), &error);
    db_done(row);
    if (sound)
        sound = column_verify(&column, &error);
    column_close(&column);
    if (!sound && db_integer(db, "SELECT 1 FROM columns WHERE id = ? AND checksum = ?", db_int(*id),
                             db_int(info.checksum))) { /* not just deleted meanwhile */
        fprintf(report, "%s: %s\n", owner, error.message);
        ++*faults;
    }
    return true;
}

static bool check_folder(struct data_folder *folder, FILE *report, struct error *error)
{
    size_t faults = check_database(folder->db, report), columns = 0;
    if (folder->format >= 2)
        faults += check_series(folder->db, report);
    for (int64_t id = 0; check_next_column(folder, &id, &faults, report);)
        columns++;
    int64_t jobs = db_integer(folder->db, "SELECT count(*) FROM jobs");
    if (!db_check(folder->db, error))
        return false;
    fprintf(report, "%s: %" PRId64 " jobs, %zu columns, %zu faults\n", folder->path, jobs, columns,
            faults);
    return faults == 0 ||
           error_set(error, ERROR_DAMAGED_ARRAY,
                     "the folder is damaged; delete what is named above, or restore a backup");
}

bool offline_check(const char *data_path, FILE *report, struct error *error)
{
    struct data_folder folder;
    bool ok = open_folder(&folder, data_path, STORE_DATABASE, error);
    if (ok)
        ok = check_folder(&folder, report, error);
    close_folder(&folder);
    return ok;
}

static bool copy_contents(int from, int to, struct error *error)
{
    ssize_t step;
    while ((step = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, GIB))) > 0)
        continue;
    return step == 0 ? file_sync(to, error) : error_errno(error, "cannot copy an array");
}

/* A file that an earlier try copied is whole, since a failed copy ends the backup. */
static bool copy_file(const struct data_folder *source, const struct data_folder *copy,
                      uint64_t file, bool *vanished, struct error *error)
{
    char name[COLUMN_FILE_NAME_SIZE];
    column_file_name(file, name);
    if (faccessat(copy->columns.fd, name, F_OK, 0) == 0)
        return true;
    int from = column_open_file(&source->columns, name);
    if (from < 0) {
        int cause = errno;
        bool still_wanted = db_integer(
            source->db, "SELECT 1 FROM columns WHERE file = ? AND file != 0", db_int(file));
        *vanished |= !still_wanted;
        errno = cause;
        return !still_wanted || error_errno(error, "cannot open %s; run `clerkd check`", name);
    }
    int to = openat(copy->columns.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok =
        to >= 0 ? copy_contents(from, to, error) : error_errno(error, "cannot create %s", name);
    close(from);
    if (to >= 0)
        close(to);
    return ok;
}

static bool copy_files(const struct data_folder *source, const struct data_folder *copy,
                       bool *vanished, struct error *error)
{
    bool ok = true;
    *vanished = false;
    sqlite3_stmt *rows = db_query(copy->db, "SELECT file FROM columns WHERE file != 0");
    while (ok && db_next(copy->db, rows))
        ok = copy_file(source, copy, db_int_at(rows, 0), vanished, error);
    db_done(rows);
    if (!ok || !db_check(copy->db, error))
        return false;
    return file_sync(copy->columns.fd, error);
}

/* Takes a snapshot and copies its files. If one has `vanished` since, the snapshot is stale. */
static bool copy_snapshot(const struct data_folder *source, const char *target, bool *vanished,
                          struct error *error)
{
    char path[PATH_MAX];
    struct data_folder copy;
    if (unlink(join(path, target, UNFINISHED_DATABASE)) != 0 && errno != ENOENT)
        return error_errno(error, "cannot remove %s", path);
    db_run(source->db, "VACUUM INTO ?", db_text(path));
    if (!db_check(source->db, error))
        return false;
    bool ok = open_folder(&copy, target, UNFINISHED_DATABASE, error);
    if (ok)
        ok = copy_files(source, &copy, vanished, error);
    if (ok && !*vanished)
        ok = check_folder(&copy, stdout, error);
    close_folder(&copy);
    return ok;
}

/* The database gets its real name last, so a backup that was cut short cannot be taken for one. */
static bool seal(int folder, struct error *error)
{
    int fd = openat(folder, UNFINISHED_DATABASE, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "cannot open the copied database");
    bool synced = file_sync(fd, error);
    close(fd);
    if (!synced)
        return false;
    if (renameat(folder, UNFINISHED_DATABASE, folder, STORE_DATABASE) != 0)
        return error_errno(error, "cannot rename the copied database");
    return file_sync(folder, error);
}

static bool prepare_target(const char *target, struct error *error)
{
    char path[PATH_MAX];
    char **names = file_list(AT_FDCWD, target);
    bool is_occupied = names && names[0];
    free(names);
    if (is_occupied)
        return error_set(error, ERROR_CONFLICT, "%s is not empty; back up into a new folder",
                         target);
    int columns = file_make_folder(join(path, target, STORE_COLUMNS), error);
    return columns >= 0 && close(columns) == 0;
}

static bool copy_folder(const struct data_folder *source, const char *target, struct error *error)
{
    if (!prepare_target(target, error))
        return false;
    for (int tries = 0; tries < BACKUP_TRIES; tries++) {
        bool stale;
        if (!copy_snapshot(source, target, &stale, error))
            return false;
        if (!stale)
            return true;
    }
    return error_set(error, ERROR_CONFLICT,
                     "arrays are deleted faster than they can be copied; try at a quieter time");
}

bool offline_backup(const char *data_path, const char *target, struct error *error)
{
    struct data_folder source;
    bool ok = open_folder(&source, data_path, STORE_DATABASE, error);
    if (ok)
        ok = copy_folder(&source, target, error);
    close_folder(&source);
    int folder = ok ? file_make_folder(target, error) : -1;
    if (folder < 0)
        return false;
    ok = seal(folder, error);
    close(folder);
    return ok;
}
