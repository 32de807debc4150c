#include "base/write_back.h"

#include <fcntl.h>

#include "base/courtesy.h"
#include "base/file.h"
#include "base/util.h"

#define SEND_BYTES (2 * MIB)
#define POLITE_SYNC_BYTES (8 * MIB)

bool write_back_advance(struct write_back *progress, int fd, uint64_t written, struct error *error)
{
    if (written - progress->sent >= SEND_BYTES) {
        uint64_t end = written / MIB * MIB;
        /* A fault is reported by the next sync. */
        sync_file_range(fd, (off_t)progress->sent, (off_t)(end - progress->sent),
                        SYNC_FILE_RANGE_WRITE);
        progress->sent = end;
    }
    /* A disk's flush takes along all that it has been sent, so a commit would wait for that too. */
    if (written - progress->synced < POLITE_SYNC_BYTES || !courtesy_is_due())
        return true;
    progress->synced = written;
    return file_sync(fd, error);
}
