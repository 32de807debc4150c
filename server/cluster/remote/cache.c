#include "cluster/remote/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

struct cached_file {
    struct cached_file *next;
    uint64_t file, bytes;
    unsigned holders;
    bool is_arriving, is_suspect;
};

static struct cached_file **find(struct cache *cache, uint64_t file)
{
    struct cached_file **link = &cache->files;
    while (*link && (*link)->file != file)
        link = &(*link)->next;
    return link;
}

static void trim(struct cache *cache)
{
    for (struct cached_file **link = &cache->files, *each; (each = *link);) {
        if (each->holders > 0 || (cache->bytes <= cache->bound && !each->is_suspect)) {
            link = &each->next;
            continue;
        }
        column_remove_file(&cache->folder, each->file);
        cache->bytes -= each->bytes;
        *link = each->next;
        free(each);
    }
}

/* Finds or makes a file's entry, and puts it last. */
static struct cached_file *touch(struct cache *cache, const struct column_info *info)
{
    struct cached_file **link = find(cache, info->file), *entry = *link;
    if (entry) {
        *link = entry->next;
    } else if ((entry = malloc(sizeof *entry))) {
        *entry = (struct cached_file){.file = info->file, .bytes = call_file_bytes(info)};
        cache->bytes += entry->bytes;
    } else {
        return NULL;
    }
    entry->next = NULL;
    *find(cache, info->file) = entry;
    return entry;
}

/* The old file is unlinked, not overwritten, since another device may have it mapped. */
static bool fetch(struct cache *cache, const struct named_column *column,
                  struct front_client *client, struct error *error)
{
    char name[COLUMN_FILE_NAME_SIZE];
    column_file_name(column->info.file, name);
    column_remove_file(&cache->folder, column->info.file);
    int fd = openat(cache->folder.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(error, "cannot make a file in the worker's folder");
    bool ok = front_client_fetch(client, column->info.file, fd, error);
    close(fd);
    return ok && call_verify_column(column, &cache->folder, error);
}

bool cache_hold(struct cache *cache, const struct named_column *column, struct front_client *client,
                bool *was_here, struct error *error)
{
    struct cached_file *entry;
    pthread_mutex_lock(&cache->lock);
    while ((entry = *find(cache, column->info.file)) && entry->is_arriving)
        pthread_cond_wait(&cache->fetched, &cache->lock);
    *was_here = entry && !entry->is_suspect;
    if ((entry = touch(cache, &column->info))) {
        entry->holders++;
        entry->is_arriving = !*was_here;
        trim(cache);
    }
    pthread_mutex_unlock(&cache->lock);
    if (!entry || *was_here)
        return entry || error_memory(error);

    bool ok = fetch(cache, column, client, error);
    pthread_mutex_lock(&cache->lock);
    entry->is_arriving = false;
    entry->is_suspect = !ok;
    entry->holders -= !ok;
    trim(cache);
    pthread_cond_broadcast(&cache->fetched);
    pthread_mutex_unlock(&cache->lock);
    return ok;
}

void cache_let_go(struct cache *cache, uint64_t file, bool suspect)
{
    pthread_mutex_lock(&cache->lock);
    struct cached_file *entry = *find(cache, file);
    entry->holders--;
    entry->is_suspect |= suspect;
    trim(cache);
    pthread_mutex_unlock(&cache->lock);
}

void cache_adopt(struct cache *cache, const struct column_info *info)
{
    pthread_mutex_lock(&cache->lock);
    if (!touch(cache, info))
        column_remove_file(&cache->folder, info->file);
    trim(cache);
    pthread_mutex_unlock(&cache->lock);
}

void cache_sweep(struct cache *cache, uint64_t first, uint64_t count)
{
    char **names = file_list(cache->folder.fd, ".");
    if (!names) {
        log_warning("cannot list the worker's folder");
        return;
    }
    pthread_mutex_lock(&cache->lock);
    for (char **name = names; *name; name++) {
        uint64_t file;
        if (column_file_number(*name, &file) && file - first < count && !*find(cache, file))
            column_remove_file(&cache->folder, file);
    }
    pthread_mutex_unlock(&cache->lock);
    free(names);
}

/* A folder of its own, so that a front's arrays are safe from a worker given the same --data. */
bool cache_open(struct cache *cache, const char *data_path, uint64_t bound, struct error *error)
{
    struct bytes path = {0};
    *cache = (struct cache){
        .folder.fd = -1,
        .bound = bound,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .fetched = PTHREAD_COND_INITIALIZER,
    };
    bytes_printf(&path, "%s/worker", data_path);
    if (bytes_check(&path, error))
        cache->folder.fd = file_make_folder(path.data, error);
    bytes_free(&path);
    if (cache->folder.fd < 0)
        return false;
    if (flock(cache->folder.fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? error_set(error, ERROR_CONFLICT,
                               "another worker is using %s; choose another --data", data_path)
                   : error_errno(error, "cannot lock %s", data_path);
    cache_sweep(cache, 0, UINT64_MAX);
    return true;
}

void cache_close(struct cache *cache)
{
    cache->bound = 0;
    trim(cache);
    if (cache->folder.fd >= 0)
        close(cache->folder.fd);
}
