#include "queue/roster.h"

#include <string.h>

const char *worker_status_name(enum worker_status status)
{
    static const char *const names[] = {"starting", "idle", "busy", "down"};
    return names[status];
}

static struct worker_state *find(const struct roster *roster, const char *name)
{
    struct worker_state *workers = (struct worker_state *)roster->workers.data;
    for (size_t i = 0; i < roster->workers.length / sizeof *workers; i++) {
        if (strcmp(workers[i].name, name) == 0)
            return &workers[i];
    }
    return NULL;
}

bool roster_update(struct roster *roster, const struct worker_state *state)
{
    pthread_mutex_lock(&roster->lock);
    struct worker_state *known = find(roster, state->name);
    if (known)
        *known = *state;
    else
        bytes_append(&roster->workers, state, sizeof *state);
    bool ok = !roster->workers.failed;
    roster->workers.failed = false;
    pthread_mutex_unlock(&roster->lock);
    return ok;
}

void roster_remove(struct roster *roster, const char *name)
{
    pthread_mutex_lock(&roster->lock);
    struct worker_state *known = find(roster, name);
    if (known) {
        roster->workers.length -= sizeof *known;
        memmove(known, known + 1, roster->workers.data + roster->workers.length - (char *)known);
    }
    pthread_mutex_unlock(&roster->lock);
}

bool roster_get(struct roster *roster, size_t index, struct worker_state *state)
{
    pthread_mutex_lock(&roster->lock);
    bool exists = index < roster->workers.length / sizeof *state;
    if (exists)
        *state = ((struct worker_state *)roster->workers.data)[index];
    pthread_mutex_unlock(&roster->lock);
    return exists;
}
