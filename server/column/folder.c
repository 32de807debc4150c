#include "column/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/janitor.h"
#include "base/log.h"
#include "column/column.h"

/* What no array may take, so that the database can go on recording everyone's jobs. */
#define SPARED_BYTES (32 * MIB)
#define SPARED_SHARE 8 /* of a disk so small that this is less */
#define UNWATCHED_BYTES MIB

static int first_descriptor, descriptor_count;

void column_file_name(uint64_t file, char name[COLUMN_FILE_NAME_SIZE])
{
    snprintf(name, COLUMN_FILE_NAME_SIZE, "%016" PRIx64 ".npy", file);
}

bool column_file_number(const char *name, uint64_t *file)
{
    char expected[COLUMN_FILE_NAME_SIZE];
    *file = strtoull(name, NULL, 16);
    column_file_name(*file, expected);
    return *file != 0 && strcmp(name, expected) == 0;
}

void folder_limit_descriptors(int first, int count)
{
    first_descriptor = first;
    descriptor_count = count;
}

/* The system gives out the lowest free number, so it does the counting, and a close is enough. */
static int move_descriptor(int fd, struct error *error)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, first_descriptor);
    close(fd);
    if (moved >= 0 && moved - first_descriptor < descriptor_count)
        return moved;
    if (moved >= 0)
        close(moved);
    error_fill(error, ERROR_OVERLOADED, "",
               "the uploads under way hold all the %d open files that they may, about one for each "
               "column; try again, or raise --max-uploads or the limit on open files",
               descriptor_count);
    return -1;
}

static int create_numbered(struct column_folder *folder, uint64_t *file, struct error *error)
{
    for (;;) {
        char name[COLUMN_FILE_NAME_SIZE];
        uint64_t number = folder->next_file++;
        if (number == 0)
            continue;
        column_file_name(number, name);
        int fd = openat(folder->fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            *file = number;
            return fd;
        }
        if (errno != EEXIST && errno != EINTR) {
            error_fill_errno(error, "cannot make a file in the data folder");
            return -1;
        }
    }
}

int column_create_file(struct column_folder *folder, uint64_t *file, struct error *error)
{
    uint64_t number;
    if (!column_check_room(folder, COLUMN_SMALL_BYTES, error))
        return -1;
    int fd = create_numbered(folder, &number, error);
    if (fd < 0)
        return -1;
    if (descriptor_count > 0)
        fd = move_descriptor(fd, error);
    if (fd < 0)
        column_remove_file(folder, number);
    else
        *file = number;
    return fd;
}

int column_open_file(const struct column_folder *folder, const char *name)
{
    struct stat status;
    int fd = openat(folder->fd, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_nlink > 0)
        return fd;
    close(fd); /* it was removed as we opened it, and the janitor may have shortened it */
    errno = ENOENT;
    return -1;
}

static bool has_room(const struct column_folder *folder, uint64_t bytes, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(folder->fd, &disk) != 0 || disk.f_blocks == 0)
        return true; /* the writes will tell */
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    uint64_t spared = MIN(SPARED_BYTES, (uint64_t)disk.f_blocks * disk.f_frsize / SPARED_SHARE);
    if (bytes + spared <= room)
        return true;
    return error_set(error, ERROR_STORAGE,
                     "an array needs at least another %" PRIu64 " bytes, and the data folder's "
                     "disk has %" PRIu64 " free, of which %" PRIu64 " are kept for the records; "
                     "free some space, or delete arrays and jobs",
                     bytes, room, spared);
}

bool column_check_room(const struct column_folder *folder, uint64_t bytes, struct error *error)
{
    struct error passing;
    if (has_room(folder, bytes, &passing))
        return true;
    janitor_catch_up();
    return has_room(folder, bytes, error);
}

bool column_watch_room(struct column_folder *folder, uint64_t bytes, struct error *error)
{
    uint64_t before = atomic_fetch_add(&folder->written, bytes);
    return before / UNWATCHED_BYTES == (before + bytes) / UNWATCHED_BYTES ||
           column_check_room(folder, bytes, error);
}

void column_remove_file(const struct column_folder *folder, uint64_t file)
{
    char name[COLUMN_FILE_NAME_SIZE];
    if (file == 0)
        return;
    column_file_name(file, name);
    int last = openat(folder->fd, name, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (unlinkat(folder->fd, name, 0) != 0 && errno != ENOENT)
        log_warning("cannot remove the array file %s: %s", name, strerror(errno));
    if (last >= 0)
        janitor_close(last);
}
