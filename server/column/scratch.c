#include "column/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/janitor.h"

static bool grow_on_heap(struct scratch *scratch, uint64_t bytes, struct error *error)
{
    char *data = scratch->data ? realloc(scratch->data, bytes) : calloc(bytes, 1);
    if (!data)
        return error_memory(error);
    if (scratch->bytes > 0)
        memset(data + scratch->bytes, 0, bytes - scratch->bytes);
    scratch->data = data;
    scratch->bytes = bytes;
    return true;
}

static void drop_memory(struct scratch *scratch)
{
    if (!scratch->has_file)
        free(scratch->data);
    else if (scratch->data)
        munmap(scratch->data, scratch->bytes);
    scratch->data = NULL;
}

static bool move_to_file(struct scratch *scratch, struct error *error)
{
    uint64_t file;
    int fd = column_create_file(scratch->folder, &file, error);
    if (fd < 0)
        return false;
    column_remove_file(scratch->folder, file);
    bool ok = file_write_at(fd, scratch->data, scratch->bytes, 0, error);
    drop_memory(scratch);
    scratch->has_file = true;
    scratch->fd = fd;
    return ok;
}

/* The blocks are claimed first, since a full disk would otherwise show as a signal. */
static bool grow_in_file(struct scratch *scratch, uint64_t bytes, struct error *error)
{
    if (!column_watch_room(scratch->folder, bytes - scratch->bytes, error))
        return false;
    errno = posix_fallocate(scratch->fd, (off_t)scratch->bytes, (off_t)(bytes - scratch->bytes));
    if (errno != 0)
        return error_errno(error, "cannot make room for a scratch file");
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, scratch->fd, 0);
    if (data == MAP_FAILED)
        return error_errno(error, "cannot map a scratch file");
    drop_memory(scratch);
    scratch->data = data;
    scratch->bytes = bytes;
    return true;
}

bool scratch_grow(struct scratch *scratch, uint64_t bytes, struct error *error)
{
    if (bytes <= scratch->bytes)
        return true;
    if (bytes <= SCRATCH_HEAP_BYTES)
        return grow_on_heap(scratch, bytes, error);
    if (!scratch->has_file && !move_to_file(scratch, error))
        return false;
    return grow_in_file(scratch, bytes, error);
}

void scratch_note_use(struct scratch *scratch, uint64_t bytes)
{
    scratch->used += bytes;
    if (scratch->has_file && scratch->used >= SCRATCH_HEAP_BYTES / 2) {
        madvise(scratch->data, scratch->bytes, MADV_DONTNEED); /* only advice; the file keeps all */
        scratch->used = 0;
    }
}

void scratch_clear(struct scratch *scratch)
{
    drop_memory(scratch);
    if (scratch->has_file)
        janitor_close(scratch->fd);
    *scratch = (struct scratch){.folder = scratch->folder};
}
