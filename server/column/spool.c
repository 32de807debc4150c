#include "column/spool.h"

#include <string.h>

#include "base/file.h"
#include "base/janitor.h"

#define TAIL_BYTES (64 * KIB)
#define WINDOW_BYTES (4 * CURSOR_LOOKAHEAD)

static bool file_bytes(struct spool *spool, const void *data, size_t length, struct error *error)
{
    if (!spool->has_file) {
        /* Named as a column is, so that the sweep finds it if we die before removing the name. */
        uint64_t file;
        spool->fd = column_create_file(spool->folder, &file, error);
        if (spool->fd < 0)
            return false;
        spool->has_file = true;
        column_remove_file(spool->folder, file);
    }
    if (!column_watch_room(spool->folder, length, error) ||
        !file_write_at(spool->fd, data, length, spool->filed, error))
        return false;
    spool->filed += length;
    return true;
}

bool spool_append(struct spool *spool, const void *data, size_t length, struct error *error)
{
    if (spool->folder && spool->tail.length + length > TAIL_BYTES) {
        if (!file_bytes(spool, spool->tail.data, spool->tail.length, error))
            return false;
        bytes_resize(&spool->tail, 0);
        if (length >= TAIL_BYTES)
            return file_bytes(spool, data, length, error);
    }
    bytes_append(&spool->tail, data, length);
    return bytes_check(&spool->tail, error);
}

bool spool_read(const struct spool *spool, uint64_t offset, size_t length, void *destination,
                struct error *error)
{
    size_t filed = offset < spool->filed ? MIN(length, spool->filed - offset) : 0;
    if (length > filed)
        memcpy((char *)destination + filed, spool->tail.data + (offset + filed - spool->filed),
               length - filed);
    return file_read_at(spool->fd, destination, filed, offset, error);
}

void spool_clear(struct spool *spool)
{
    if (spool->has_file)
        janitor_close(spool->fd);
    bytes_free(&spool->tail);
    *spool = (struct spool){.folder = spool->folder};
}

void cursor_open(struct cursor *cursor, const struct spool *spool, uint64_t offset)
{
    *cursor = (struct cursor){.spool = spool, .at = ""};
    if (spool->filed == 0 && spool->tail.length > 0) {
        cursor->at = spool->tail.data + offset;
        cursor->end = spool->tail.data + spool->tail.length;
    } else {
        cursor->end = cursor->at;
        cursor->unread = spool_size(spool) - offset;
    }
}

void cursor_close(struct cursor *cursor)
{
    bytes_free(&cursor->window);
}

bool cursor_slide(struct cursor *cursor, struct error *error)
{
    struct bytes *window = &cursor->window;
    if (!window->data && !bytes_reserve(window, MIN(WINDOW_BYTES, cursor->unread) + COPY_ALIGNMENT))
        return error_memory(error);
    size_t kept = (size_t)(cursor->end - cursor->at);
    size_t added = MIN(WINDOW_BYTES - kept, cursor->unread);
    uint64_t offset = cursor_offset(cursor);
    size_t skew = (offset - (uintptr_t)window->data) % COPY_ALIGNMENT;
    char *start = memmove(window->data + skew, cursor->at, kept);
    if (!spool_read(cursor->spool, offset + kept, added, start + kept, error))
        return false;
    bytes_resize(window, skew + kept + added);
    cursor->at = start;
    cursor->end = start + kept + added;
    cursor->unread -= added;
    return true;
}
