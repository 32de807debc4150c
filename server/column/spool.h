/*
 * Bytes put aside to be read again: in memory while they are few, then in a nameless file in the
 * column folder. A cursor reads them as text, through a window that slides.
 */
#pragma once

#include "base/bytes.h"
#include "column/column.h"

/* Start from {.folder = ...}. Without a folder everything stays in memory. */
struct spool {
    struct column_folder *folder;
    uint64_t filed; /* the bytes in the file; `tail` follows them */
    bool has_file;
    int fd;
    struct bytes tail;
};

static inline uint64_t spool_size(const struct spool *spool)
{
    return spool->filed + spool->tail.length;
}

bool spool_append(struct spool *spool, const void *data, size_t length, struct error *error);
bool spool_read(const struct spool *spool, uint64_t offset, size_t length, void *destination,
                struct error *error);
/* Leaves the spool empty, and ready for use again. */
void spool_clear(struct spool *spool);

#define CURSOR_LOOKAHEAD MIB

/* The bytes from `at` to `end` can be read, and so can a NUL at `end`. */
struct cursor {
    const char *at, *end;
    uint64_t unread; /* how many of the spool's bytes follow `end` */
    const struct spool *spool;
    struct bytes window;
};

/* Call cursor_fill before reading. */
void cursor_open(struct cursor *cursor, const struct spool *spool, uint64_t offset);
void cursor_close(struct cursor *cursor);
bool cursor_slide(struct cursor *cursor, struct error *error);

/* Makes CURSOR_LOOKAHEAD bytes readable, or all that are left. Older pointers become invalid. */
static inline bool cursor_fill(struct cursor *cursor, struct error *error)
{
    return (size_t)(cursor->end - cursor->at) >= CURSOR_LOOKAHEAD || cursor->unread == 0 ||
           cursor_slide(cursor, error);
}

/* Where `at` lies in the spool. */
static inline uint64_t cursor_offset(const struct cursor *cursor)
{
    return spool_size(cursor->spool) - cursor->unread - (uint64_t)(cursor->end - cursor->at);
}
