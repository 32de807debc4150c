#include "engine/sink.h"

#include <stdlib.h>

#include "device/transfer.h"

/* A download lets the worker look up this often, to notice a cancel. */
#define DOWNLOAD_SLICE_BYTES (32 * MIB)
#define SPARSE_SLICE_ROWS MIB
/* Fewer are written before another task would have begun. */
#define WRITE_BEHIND_BYTES (4 * MIB)

static bool take_bytes(void *context, const void *piece, size_t bytes, struct error *error)
{
    struct row_sink *sink = context;
    size_t count = bytes / dtype_size(sink->type.dtype);
    if (sink->digest)
        XXH3_64bits_update(sink->digest, piece, bytes);
    if (!sink->writer || count == 0)
        return true;
    return column_writer_append_rows(sink->writer, sink->words, piece, NULL, count, error);
}

bool sink_take_rows(struct run *run, struct row_sink *sink, const void *rows, uint64_t count)
{
    return run_ok(run) && take_bytes(sink, rows, count * dtype_size(sink->type.dtype), &run->error);
}

bool sink_take_sparse_rows(struct run *run, struct row_sink *sink, const void *rows,
                           const uint8_t *present, uint64_t count)
{
    if (run_ok(run) && sink->digest) {
        XXH3_64bits_update(sink->digest, rows, count * dtype_size(sink->type.dtype));
        XXH3_64bits_update(sink->digest, present, count);
    }
    return run_ok(run) &&
           (!sink->writer || column_writer_append_rows(sink->writer, sink->words, rows, present,
                                                       count, &run->error));
}

static void take_dense(struct run *run, struct row_sink *sink, struct buffer *buffer,
                       uint64_t count)
{
    uint64_t bytes = count * dtype_size(sink->type.dtype);
    for (uint64_t done = 0; done < bytes && run_ok(run); done += DOWNLOAD_SLICE_BYTES) {
        if (done > 0)
            run_checkpoint(run, 0);
        transfer_receive(run, buffer, done, MIN(DOWNLOAD_SLICE_BYTES, bytes - done), take_bytes,
                         sink);
    }
}

static void take_sparse(struct run *run, struct row_sink *sink, const struct device_column *column)
{
    uint64_t rows = column->info.rows;
    size_t size = dtype_size(sink->type.dtype), most = MIN(rows, SPARSE_SLICE_ROWS);
    uint8_t *elements = malloc(most * (size + 1));
    if (!elements)
        error_memory(&run->error);
    for (uint64_t first = 0; elements && first < rows && run_checkpoint(run, 0); first += most) {
        size_t count = MIN(most, rows - first);
        uint8_t *present = elements + count * size;
        run_read(run, column->buffer, first * size, count * size, elements);
        run_read(run, column->present, first, count, present);
        sink_take_sparse_rows(run, sink, elements, present, count);
    }
    free(elements);
}

/* The rows wait in the buffer that they were made in, so no copy of them grows on the host. */
bool sink_take_column(struct run *run, struct row_sink *sink, const struct device_column *column)
{
    uint64_t rows = column->info.rows;
    if (rows == 0 || !(sink->writer || sink->digest) || !run_ok(run))
        return run_ok(run);
    if (sink->writer && rows * dtype_size(sink->type.dtype) >= WRITE_BEHIND_BYTES)
        run_leave_device(run);
    if (column->present)
        take_sparse(run, sink, column);
    else
        take_dense(run, sink, column->buffer, rows);
    run_return_to_device(run);
    return run_ok(run);
}

bool sink_finish(struct row_sink *sink, struct column *column, struct error *error)
{
    struct column_writer *writer = sink->writer;
    sink->writer = NULL;
    return column_writer_finish(writer, column, error);
}

void sink_free(struct row_sink *sink)
{
    column_writer_abort(sink->writer);
    XXH3_freeState(sink->digest);
    *sink = (struct row_sink){0};
}
