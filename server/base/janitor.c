#include "base/janitor.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/pool.h"
#include "base/util.h"

struct closing {
    struct chore chore;
    int fd;
};

static struct pool *janitor;

static void start_janitor(void)
{
    struct error ignored;
    janitor = pool_start(1, &ignored);
}

static void close_file(struct chore *chore)
{
    struct closing *closing = CONTAINER_OF(chore, struct closing, chore);
    close(closing->fd);
    free(closing);
}

void janitor_close(int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_janitor);
    struct closing *closing = janitor ? malloc(sizeof *closing) : NULL;
    if (!closing) {
        close(fd);
        return;
    }
    *closing = (struct closing){.chore.run = close_file, .fd = fd};
    pool_post(janitor, &closing->chore);
}
