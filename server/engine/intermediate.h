/*
 * A step's output that later steps will read. It grows in pieces, which are joined when the step
 * ends, and it stays parked on the device. If its room is needed, now or later, or if its rows come
 * from the host, it spills: it becomes a column in a scratch file, which is never synced. So each
 * step has all the memory that it would have as a job of its own.
 *
 *     growing on the device --> finished on the device
 *              |                          |
 *              v                          v
 *     growing in scratch    --> finished in scratch
 */
#pragma once

#include "base/bytes.h"
#include "device/resident.h"
#include "engine/sink.h"

struct intermediate {
    struct column_info info; /* exact, once it is finished */
    struct column spilled;   /* open once it is finished in scratch */

    /* Private. */
    struct parking parking;
    struct column_folder *folder;
    struct bytes pieces; /* of struct piece: its rows, while they are on the device */
    struct row_sink sink;
    struct dictionary own_words;
    bool finished;
};

struct intermediate *intermediate_create(struct column_folder *folder,
                                         const struct column_info *type,
                                         const struct dictionary *words, struct error *error);
bool intermediate_add_column(struct run *run, struct intermediate *self,
                             const struct device_column *column);
bool intermediate_add_rows(struct run *run, struct intermediate *self, const void *rows,
                           uint64_t count);
bool intermediate_finish(struct run *run, struct intermediate *self);

/* These are for a finished one. Its buffer is NULL once it has spilled, which any allocation may
 * cause. */
struct buffer *intermediate_buffer(const struct intermediate *self);
/* Likewise; NULL too if no piece had any. */
struct buffer *intermediate_present(const struct intermediate *self);
/* NULL if it was finished in scratch, whose column has them. */
const struct dictionary *intermediate_words(const struct intermediate *self);
bool intermediate_spill(struct run *run, struct intermediate *self);

/* Gives up its memory and its file. Accepts NULL. */
void intermediate_free(struct intermediate *self, struct device *device);
