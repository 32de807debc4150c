/* A file of the cache is its contents and then their hash, so torn ones show. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"
#include "device/internal.h"

enum {
    HASH_BYTES = sizeof(uint64_t)
};

int disk_cache_open(const struct device_options *options)
{
    char path[PATH_MAX];
    struct error error;
    snprintf(path, sizeof path, "%s/programs", options->cache_path);
    int folder = file_make_folder(path, &error);
    if (folder < 0)
        log_warning("programs will not be cached: %s", error.message);
    return folder;
}

/* The descriptor keeps its number, since another thread may be using it. */
void disk_cache_restore(struct device *device)
{
    int folder = device->cache_folder < 0 ? -1 : disk_cache_open(device->options);
    if (folder < 0)
        return;
    if (dup3(folder, device->cache_folder, O_CLOEXEC) < 0)
        log_warning("programs may not be cached: %s", strerror(errno));
    close(folder);
}

bool disk_cache_read(struct device *device, const char *name, struct bytes *contents)
{
    struct error ignored;
    if (device->cache_folder >= 0 && file_slurp(device->cache_folder, name, contents, &ignored) &&
        contents->length > HASH_BYTES) {
        size_t size = contents->length - HASH_BYTES;
        uint64_t hash = XXH3_64bits(contents->data, size);
        if (memcmp(contents->data + size, &hash, HASH_BYTES) == 0) {
            bytes_resize(contents, size);
            utimensat(device->cache_folder, name, NULL, 0); /* for cache_trim */
            return true;
        }
    }
    bytes_free(contents);
    return false;
}

void disk_cache_write(struct device *device, const char *name, const void *data, size_t size)
{
    struct error ignored;
    uint64_t hash = XXH3_64bits(data, size);
    if (device->cache_folder < 0)
        return;
    int fd = openat(device->cache_folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (!file_write_at(fd, data, size, 0, &ignored) ||
        !file_write_at(fd, &hash, HASH_BYTES, size, &ignored))
        unlinkat(device->cache_folder, name, 0);
    close(fd);
}
