#include "base/write_back.h"

#include <fcntl.h>

#include "base/courtesy.h"
#include "base/file.h"
#include "base/util.h"

#define SEND_BYTES (2 * MIB)
#define SYNC_BYTES (32 * MIB) /* the first short job comes unannounced */
#define COURTEOUS_SYNC_BYTES (8 * MIB)

/* Of all files together, since a table's columns grow side by side. */
static _Atomic uint64_t unflushed;

bool write_back_advance(int fd, uint64_t *sent, uint64_t written, struct error *error)
{
    uint64_t length = written / MIB * MIB - *sent;
    if (length < SEND_BYTES)
        return true;
    /* A fault is reported by the file's next sync. */
    sync_file_range(fd, (off_t)*sent, (off_t)length, SYNC_FILE_RANGE_WRITE);
    *sent += length;
    unflushed += length;
    if (unflushed < (courtesy_is_due() ? COURTEOUS_SYNC_BYTES : SYNC_BYTES))
        return true;
    unflushed = 0;
    return file_sync(fd, error);
}
