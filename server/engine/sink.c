#include "engine/sink.h"

#include "device/transfer.h"

/* A download lets the worker look up this often, to notice a cancel. */
#define DOWNLOAD_SLICE_BYTES (32 * MIB)

static bool take_bytes(void *context, const void *piece, size_t bytes, struct error *error)
{
    struct row_sink *sink = context;
    size_t count = bytes / dtype_size(sink->dtype);
    if (sink->digest)
        XXH3_64bits_update(sink->digest, piece, bytes);
    if (!sink->writer || count == 0)
        return true;
    if (sink->dtype == DTYPE_TEXT)
        return column_writer_append_codes(sink->writer, sink->words, piece, count, error);
    return column_writer_append(sink->writer, piece, count, error);
}

bool sink_take_rows(struct run *run, struct row_sink *sink, const void *rows, uint64_t count)
{
    return run_ok(run) && take_bytes(sink, rows, count * dtype_size(sink->dtype), &run->error);
}

bool sink_take_buffer(struct run *run, struct row_sink *sink, struct buffer *buffer, uint64_t count)
{
    uint64_t bytes = sink->writer || sink->digest ? count * dtype_size(sink->dtype) : 0;
    for (uint64_t done = 0; done < bytes && run_ok(run); done += DOWNLOAD_SLICE_BYTES) {
        if (done > 0)
            run_checkpoint(run, 0);
        transfer_receive(run, buffer, done, MIN(DOWNLOAD_SLICE_BYTES, bytes - done), take_bytes,
                         sink);
    }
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
