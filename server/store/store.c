/*
 * What survives a crash:
 *
 *   - A column's file is synced, and its folder too, before the row that names it is committed.
 *     So a row always has its file. A file without a row is swept away at the next start.
 *   - A file is removed only after the commit that deletes its row.
 *   - A job that was running is queued again. Its outputs had no rows, so they are swept.
 *
 * Deleting needs room too, for its commit. A file named `reserve` holds some; it is given up when
 * a commit fails, and new work is refused until it has been taken back.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "store/internal.h"
#include "store/transitions.h"

#define RESERVE_BYTES (8 * MIB)

static bool is_orphan(struct db *db, uint64_t file)
{
    bool has_row =
        db_integer(db, "SELECT 1 FROM columns WHERE file = ? AND file != 0", db_int(file));
    return !has_row && db_ok(db);
}

/* Discards the files in a range; with `db`, only those that have no row. */
static bool sweep(struct store *store, uint64_t first, uint64_t count, struct db *db,
                  struct error *error)
{
    char **names = file_list(store->columns.fd, ".");
    if (!names)
        return error_errno(error, "cannot list the column files");
    for (char **name = names; *name; name++) {
        uint64_t file;
        if (!column_file_number(*name, &file) || file - first >= count)
            continue;
        if (!db || is_orphan(db, file))
            column_remove_file(&store->columns, file);
    }
    free(names);
    return !db || db_check(db, error);
}

void store_remove_files(struct store *store, uint64_t first, uint64_t count)
{
    struct error error;
    if (!sweep(store, first, count, NULL, &error))
        log_warning("%s", error.message);
}

bool store_check_room(struct store *store, struct error *error)
{
    if (store->has_reserve)
        return true;
    pthread_mutex_lock(&store->reserve_lock);
    int status = posix_fallocate(store->reserve_fd, 0, RESERVE_BYTES);
    store->has_reserve = status == 0;
    if (status != 0 && ftruncate(store->reserve_fd, 0) != 0)
        log_warning("cannot empty the reserve file");
    pthread_mutex_unlock(&store->reserve_lock);
    errno = status;
    return status == 0 || error_errno(error, "there is no room for new work");
}

bool store_release_reserve(struct store *store)
{
    pthread_mutex_lock(&store->reserve_lock);
    bool released = store->has_reserve && ftruncate(store->reserve_fd, 0) == 0;
    store->has_reserve = false;
    pthread_mutex_unlock(&store->reserve_lock);
    return released;
}

static bool is_foreign(const char *name)
{
    static const char *const ours[] = {STORE_COLUMNS, "reserve", "cache"};
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (strcmp(name, ours[i]) == 0)
            return false;
    }
    return strncmp(name, STORE_DATABASE, strlen(STORE_DATABASE)) != 0;
}

/* -1 if the folder cannot be read. */
static int count_entries(int folder, bool (*counts)(const char *name))
{
    char **names = file_list(folder, ".");
    if (!names)
        return -1;
    int count = 0;
    for (char **name = names; *name; name++)
        count += counts(*name);
    free(names);
    return count;
}

/* A folder that others use too is not ours to close. Our files are private anyway. */
static void make_private(int folder, const char *path)
{
    struct stat status;
    if (fstat(folder, &status) != 0 || !(status.st_mode & 077))
        return;
    if (status.st_mode & S_ISVTX || count_entries(folder, is_foreign) != 0 ||
        fchmod(folder, 0700) != 0)
        log_warning("others can list %s, though not read clerkd's files in it", path);
}

static bool lock_folder(struct store *store, const char *path, struct error *error)
{
    store->folder_fd = file_make_folder(path, error);
    if (store->folder_fd < 0)
        return false;
    if (flock(store->folder_fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? error_set(error, ERROR_CONFLICT,
                               "another daemon is using %s; stop it, or choose another --data",
                               path)
                   : error_errno(error, "cannot lock %s", path);
    make_private(store->folder_fd, path);
    return true;
}

static bool open_files(struct store *store, const char *path, struct error *error)
{
    struct bytes columns = {0}, database = {0};
    bytes_printf(&columns, "%s/" STORE_COLUMNS, path);
    bytes_printf(&database, "%s%s/" STORE_DATABASE, path[0] == '/' ? "" : "./", path);
    store->database_path = database.data;
    if (bytes_check(&columns, error) && bytes_check(&database, error))
        store->columns.fd = file_make_folder(columns.data, error);
    bytes_free(&columns);
    if (store->columns.fd < 0)
        return false;

    /* Numbers start at random, so that no worker's cache can hold another array under one. */
    uint64_t start;
    if (getrandom(&start, sizeof start, 0) != sizeof start)
        return error_errno(error, "cannot get a random number");
    store->columns.next_file = (start >> 3) + 1; /* the top two bits are the device cache's */
    store->reserve_fd = openat(store->folder_fd, "reserve", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return store->reserve_fd >= 0 || error_errno(error, "cannot write in %s", path);
}

static bool is_column_file(const char *name)
{
    uint64_t file;
    return column_file_number(name, &file);
}

/* With an empty database, the sweep would take every array for an orphan. */
static bool check_database_present(struct store *store, struct error *error)
{
    struct stat database;
    if (stat(store->database_path, &database) == 0 && database.st_size > 0)
        return true;
    int count = count_entries(store->columns.fd, is_column_file);
    if (count < 0)
        return error_errno(error, "cannot list the column files");
    return count == 0 || error_set(error, ERROR_CONFLICT,
                                   "%s is missing, but its arrays are there; restore it, or remove "
                                   "the folder " STORE_COLUMNS " to start afresh",
                                   store->database_path);
}

static bool recover(struct store *store, struct error *error)
{
    struct error no_room;
    if (ftruncate(store->reserve_fd, 0) != 0) /* the disk may be full, and recovery must fit */
        return error_errno(error, "cannot empty the reserve file");
    store->writer = db_open(store->database_path, DB_WRITE, error);
    if (!store->writer || !schema_migrate(store->writer, error))
        return false;
    if (!sweep(store, 0, UINT64_MAX, store->writer, error))
        return false;
    transitions_define(store->writer);
    endings_recover(store->writer);
    jobs_requeue_running(store->writer);
    if (!db_check(store->writer, error))
        return false;
    if (!store_check_room(store, &no_room))
        log_warning("%s", no_room.message);
    return file_sync(store->folder_fd, error);
}

static bool open_folder(struct store *store, const char *path, struct error *error)
{
    if (!lock_folder(store, path, error) || !open_files(store, path, error))
        return false;
    if (!check_database_present(store, error))
        return false;
    return recover(store, error);
}

struct store *store_open(const char *path, struct error *error)
{
    struct store *store = malloc(sizeof *store);
    if (!store) {
        error_memory(error);
        return NULL;
    }
    *store = (struct store){
        .folder_fd = -1,
        .columns.fd = -1,
        .reserve_fd = -1,
        .readers_lock = PTHREAD_MUTEX_INITIALIZER,
        .reserve_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* its counters put a lock around every malloc */
    if (open_folder(store, path, error))
        return store;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    while (store->idle_readers) {
        struct db *db = store->idle_readers;
        store->idle_readers = db->next_idle;
        db_close(db);
    }
    db_close(store->writer);
    const int fds[] = {store->reserve_fd, store->columns.fd, store->folder_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    free(store->database_path);
    free(store);
}

struct column_folder *store_folder(struct store *store)
{
    return &store->columns;
}

struct db *store_begin_read(struct store *store, struct error *error)
{
    pthread_mutex_lock(&store->readers_lock);
    struct db *db = store->idle_readers;
    if (db)
        store->idle_readers = db->next_idle;
    pthread_mutex_unlock(&store->readers_lock);
    if (!db)
        db = db_open(store->database_path, DB_READ, error);
    if (db)
        db_run(db, "BEGIN");
    return db;
}

bool store_end_read(struct store *store, struct db *db, struct error *error)
{
    bool ok = db_check(db, error);
    db_clear(db);
    pthread_mutex_lock(&store->readers_lock);
    db->next_idle = store->idle_readers;
    store->idle_readers = db;
    pthread_mutex_unlock(&store->readers_lock);
    return ok;
}

bool store_ok(const struct db *db)
{
    return db_ok(db);
}

void store_fail(struct db *db, const struct error *error)
{
    if (db_ok(db))
        db->error = *error;
}
