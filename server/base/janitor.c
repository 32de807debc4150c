#include "base/janitor.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/pool.h"
#include "base/util.h"

#define LARGE_BYTES MIB
#define STEP_BYTES (8 * MIB)
#define MOST_PENDING 256 /* each holds a descriptor */

struct closing {
    struct chore chore;
    int fd;
};

struct catching_up {
    struct chore chore;
    sem_t done;
};

static struct pool *janitor;
static atomic_uint pending;

static void start_janitor(void)
{
    struct error ignored;
    janitor = pool_start(1, &ignored);
}

static bool is_for_janitor(int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct stat file;
    if (pending >= MOST_PENDING || fstat(fd, &file) != 0 || (uint64_t)file.st_size < LARGE_BYTES)
        return false;
    pthread_once(&once, start_janitor);
    return janitor;
}

/*
 * A write lease is granted only while nobody else has the file open or mapped. An open that had
 * already found its name waits, and sends us a signal: SIGURG, which is ignored, in place of SIGIO.
 */
static bool take_sole_hold(int fd)
{
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0;
}

/*
 * ext4 may discard blocks as it frees them, and a commit would wait behind a whole file's. Other
 * file systems are left alone: on an overlay, a lease overlooks mappings.
 */
static void free_in_steps(int fd)
{
    struct statfs system;
    struct stat file;
    if (fstatfs(fd, &system) != 0 || system.f_type != EXT4_SUPER_MAGIC || fstat(fd, &file) != 0 ||
        file.st_nlink > 0 || !take_sole_hold(fd))
        return;
    for (off_t size = file.st_size; (size -= (off_t)STEP_BYTES) > 0 && ftruncate(fd, size) == 0;)
        continue;
}

static void close_file(struct chore *chore)
{
    struct closing *closing = CONTAINER_OF(chore, struct closing, chore);
    free_in_steps(closing->fd);
    close(closing->fd);
    free(closing);
    pending--;
}

void janitor_close(int fd)
{
    struct closing *closing = is_for_janitor(fd) ? malloc(sizeof *closing) : NULL;
    if (!closing) {
        close(fd);
        return;
    }
    *closing = (struct closing){.chore.run = close_file, .fd = fd};
    pending++;
    pool_post(janitor, &closing->chore);
}

static void say_done(struct chore *chore)
{
    sem_post(&CONTAINER_OF(chore, struct catching_up, chore)->done);
}

void janitor_catch_up(void)
{
    struct catching_up last = {.chore.run = say_done};
    if (pending == 0)
        return;
    sem_init(&last.done, 0, 0);
    pool_post(janitor, &last.chore);
    while (sem_wait(&last.done) != 0)
        continue;
    sem_destroy(&last.done);
}
