/*
 * A task is one part of the file, for one band of neighbouring columns. Each thread has a decoder
 * of its own, and takes the next task. Decoding runs ahead freely, but a band's parts are appended
 * in order, so a thread waits for its turn once its first piece has come, and meanwhile looks up
 * that piece's words. Tasks are taken in order too, so the one that it waits for is always under
 * way.
 */
#include "ingest/arrow/rows.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/parallel.h"

#define BYTES_PER_DECODER (2 * MIB) /* of the file; less would not repay starting one */

enum {
    MAX_BANDS = 32,     /* each reads all of an IPC file's framing */
    MANY_PROCESSES = 48 /* past which an upload makes do with one */
};

struct loading {
    struct arrow_upload *upload;
    size_t bands, tasks;
    atomic_size_t next_task;
    uint64_t max_bytes;
    _Atomic uint64_t bytes;

    pthread_mutex_t lock; /* guards changes to the rest */
    pthread_cond_t changed;
    uint32_t turns[MAX_BANDS]; /* the part that each band is at */
    atomic_bool failed;
};

struct band_task {
    size_t band;
    uint32_t part;
    uint32_t turn; /* the part that its band was last seen at */
};

static bool check_room(const struct loading *loading, uint64_t used, uint64_t rows,
                       uint64_t row_bytes, struct error *error)
{
    if (used <= loading->max_bytes && rows <= (loading->max_bytes - used) / row_bytes)
        return true;
    return error_set(error, ERROR_TOO_LARGE,
                     "the %s file, once decoded, is over the limit of %" PRIu64
                     " bytes; split it, or raise --max-upload",
                     loading->upload->format, loading->max_bytes);
}

/* Gives the band's part, once that is another than `turn` or a task has failed. */
static uint32_t await_change(struct loading *loading, size_t band, uint32_t turn)
{
    pthread_mutex_lock(&loading->lock);
    while (loading->turns[band] == turn && !loading->failed)
        pthread_cond_wait(&loading->changed, &loading->lock);
    turn = loading->turns[band];
    pthread_mutex_unlock(&loading->lock);
    return turn;
}

static bool append_in_turn(struct loading *loading, struct band_task *task,
                           struct arrow_destination *column, const struct arrow_piece *piece,
                           struct error *error)
{
    uint64_t row_bytes = column_row_bytes(&column->cast.to);
    uint64_t bytes = piece->rows * row_bytes + piece->sizes[ARROW_WORDS];
    uint64_t used = atomic_fetch_add(&loading->bytes, bytes) + bytes;
    if (!check_room(loading, used, piece->rows_ahead, row_bytes, error))
        return false;
    struct checked_piece checked;
    bool ok = destination_check(column, piece, &checked, error);
    while (ok && task->turn != task->part && !loading->failed) {
        destination_work_ahead(column, &checked);
        task->turn = await_change(loading, task->band, task->turn);
    }
    if (ok && !loading->failed)
        ok = destination_append(column, &checked, error);
    destination_free_piece(&checked);
    return ok;
}

static void end_turn(struct loading *loading, size_t band, bool ok)
{
    pthread_mutex_lock(&loading->lock);
    if (!ok)
        loading->failed = true;
    loading->turns[band]++;
    pthread_cond_broadcast(&loading->changed);
    pthread_mutex_unlock(&loading->lock);
}

/* True too if it gave up because another task has failed. */
static bool run_task(struct loading *loading, struct decoder *decoder, struct band_task task,
                     struct error *error)
{
    const struct arrow_upload *upload = loading->upload;
    size_t first = task.band * upload->count / loading->bands;
    size_t count = (task.band + 1) * upload->count / loading->bands - first;
    struct arrow_choice choices[ARROW_MAX_FIELDS / MAX_BANDS + 1];
    for (size_t i = 0; i < count; i++)
        choices[i] = upload->columns[first + i].choice;

    struct arrow_piece piece;
    if (!decoder_ask(decoder, task.part, choices, (uint32_t)count, error))
        return false;
    if (!decoder_next(decoder, &piece, error))
        return false;
    while (piece.kind == ARROW_PIECE && !loading->failed) {
        if (piece.choice >= count)
            return error_set(error, ERROR_INTERNAL, "clerkd-arrow sent a column unasked");
        if (!append_in_turn(loading, &task, &upload->columns[first + piece.choice], &piece, error))
            return false;
        if (!decoder_next(decoder, &piece, error))
            return false;
    }
    while (task.turn != task.part && !loading->failed) /* a part may have no rows */
        task.turn = await_change(loading, task.band, task.turn);
    return true;
}

static bool run_tasks(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    struct loading *loading = context;
    struct arrow_upload *upload = loading->upload;
    struct decoder own = {0}, *decoder = index == 0 ? &upload->first : &own;
    if (index > 0 && !decoder_start(&own, upload->request, upload->format, upload->file, error))
        return true; /* the others take its share */
    bool ok = true;
    for (size_t next; !loading->failed && (next = loading->next_task++) < loading->tasks;) {
        struct band_task task = {.band = next % loading->bands,
                                 .part = (uint32_t)(next / loading->bands)};
        ok = run_task(loading, decoder, task, error);
        end_turn(loading, task.band, ok);
    }
    decoder_stop(decoder);
    return ok;
}

static size_t count_decoders(const struct loading *loading)
{
    if (arrow_process_count() > MANY_PROCESSES)
        return 1;
    size_t deserved = 1 + loading->upload->file_bytes / BYTES_PER_DECODER;
    return MIN(MIN(deserved, loading->tasks), parallel_threads());
}

static bool check_lengths(const struct arrow_upload *upload, struct error *error)
{
    uint64_t promised = upload->table.rows;
    uint64_t rows = promised == ARROW_UNKNOWN_ROWS ? upload->columns[0].rows : promised;
    for (size_t i = 0; i < upload->count; i++) {
        if (upload->columns[i].rows != rows)
            return error_set(error, ERROR_BAD_FILE,
                             "the %s file is damaged: column \"%.200s\" has %" PRIu64
                             " rows of %" PRIu64 "; save it again",
                             upload->format, upload->columns[i].cast.name, upload->columns[i].rows,
                             rows);
    }
    return true;
}

bool rows_load(struct arrow_upload *upload, uint64_t max_bytes, struct error *error)
{
    size_t bands = MIN(upload->count, MAX_BANDS);
    struct loading loading = {
        .upload = upload,
        .bands = bands,
        .tasks = bands * upload->table.parts,
        .max_bytes = max_bytes,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    uint64_t row_bytes = 0;
    for (size_t i = 0; i < upload->count; i++)
        row_bytes += column_row_bytes(&upload->columns[i].cast.to);
    uint64_t promised = upload->table.rows == ARROW_UNKNOWN_ROWS ? 0 : upload->table.rows;
    if (!check_room(&loading, 0, promised, MAX(row_bytes, 1), error))
        return false;
    if (!parallel_for(count_decoders(&loading), run_tasks, &loading, error))
        return false;
    return check_lengths(upload, error);
}
