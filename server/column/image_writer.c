#include "column/image_writer.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/write_back.h"
#include "column/npy_header.h"

#define PENDING_BYTES (COLUMN_SMALL_BYTES - sizeof(uint64_t)) /* leaves room for one hash */

static void note_hash(struct image_writer *writer, uint64_t hash)
{
    bytes_append(&writer->hashes, &hash, sizeof hash);
}

static bool create_file(struct image_writer *writer, struct error *error)
{
    writer->block_hash = XXH3_createState();
    if (!writer->block_hash)
        return error_memory(error);
    XXH3_64bits_reset(writer->block_hash);
    writer->fd = column_create_file(writer->folder, &writer->file, error);
    return writer->fd >= 0;
}

static void end_block(struct image_writer *writer)
{
    note_hash(writer, XXH3_64bits_digest(writer->block_hash));
    XXH3_64bits_reset(writer->block_hash);
}

static bool write_out(struct image_writer *writer, const char *data, size_t length,
                      struct error *error)
{
    if (!writer->file && !create_file(writer, error))
        return false;
    if (!column_watch_room(writer->folder, length, error))
        return false;
    for (size_t done = 0, step; done < length; done += step) {
        step = MIN(length - done, COLUMN_BLOCK_BYTES - writer->written % COLUMN_BLOCK_BYTES);
        XXH3_64bits_update(writer->block_hash, data + done, step);
        if (!file_write_at(writer->fd, data + done, step, COLUMN_HEADER_BYTES + writer->written,
                           error))
            return false;
        writer->written += step;
        if (writer->written % COLUMN_BLOCK_BYTES == 0)
            end_block(writer);
        if (!writer->skips_sync &&
            !write_back_advance(writer->fd, &writer->sent_to_disk, writer->written, error))
            return false;
    }
    return true;
}

static bool write_pending(struct image_writer *writer, struct error *error)
{
    bool ok = write_out(writer, writer->pending.data, writer->pending.length, error);
    bytes_resize(&writer->pending, 0);
    return ok;
}

bool image_writer_append(struct image_writer *writer, const void *data, size_t length,
                         struct error *error)
{
    if (writer->folder && writer->pending.length + length > PENDING_BYTES) {
        if (!write_pending(writer, error))
            return false;
        if (length >= PENDING_BYTES / 2)
            return write_out(writer, data, length, error);
    }
    bytes_append(&writer->pending, data, length);
    return bytes_check(&writer->pending, error);
}

bool image_writer_pad(struct image_writer *writer, struct error *error)
{
    uint64_t length = writer->written + writer->pending.length;
    return image_writer_append(writer, &(uint64_t){0}, round_up(length, 8) - length, error);
}

static bool finish_in_memory(struct image_writer *writer, struct column *column,
                             struct error *error)
{
    struct bytes *image = &writer->pending;
    size_t length = image->length;
    if (!bytes_reserve(image, divide_up(length, COLUMN_BLOCK_BYTES) * sizeof(uint64_t)))
        return error_memory(error);
    for (size_t at = 0; at < length; at += COLUMN_BLOCK_BYTES) {
        uint64_t hash = XXH3_64bits(image->data + at, MIN(length - at, COLUMN_BLOCK_BYTES));
        bytes_append(image, &hash, sizeof hash);
    }
    column->info.checksum = XXH3_64bits(image->data + length, image->length - length);
    char *fitted = realloc(image->data, image->length + 1); /* thousands may be held at once */
    column->image = fitted ? fitted : image->data;
    *image = (struct bytes){0};
    return true;
}

static bool write_header(struct image_writer *writer, const struct column_info *info,
                         struct error *error)
{
    char descr[NPY_DESCR_SIZE];
    struct bytes *header = &writer->pending;
    npy_descr(info->dtype, descr);
    npy_put_header(header, descr, info->rows, info->width, COLUMN_HEADER_BYTES);
    if (!bytes_check(header, error))
        return false;
    return file_write_at(writer->fd, header->data, header->length, 0, error);
}

static bool sync_file_and_folder(const struct image_writer *writer, struct error *error)
{
    if (!file_sync(writer->fd, error))
        return false;
    return file_sync(writer->folder->fd, error);
}

static bool finish_file(struct image_writer *writer, struct column *column, struct error *error)
{
    struct bytes *hashes = &writer->hashes;
    if (!write_pending(writer, error))
        return false;
    if (writer->written % COLUMN_BLOCK_BYTES != 0)
        end_block(writer);
    if (!bytes_check(hashes, error) ||
        !file_write_at(writer->fd, hashes->data, hashes->length,
                       COLUMN_HEADER_BYTES + writer->written, error) ||
        !write_header(writer, &column->info, error))
        return false;
    if (!writer->skips_sync && !sync_file_and_folder(writer, error))
        return false;
    close(writer->fd);
    column->info.checksum = XXH3_64bits(hashes->data, hashes->length);
    column->info.file = writer->file;
    writer->file = 0;
    return true;
}

bool image_writer_finish(struct image_writer *writer, struct column *column, struct error *error)
{
    if (!image_writer_pad(writer, error))
        return false;
    if (writer->file)
        return finish_file(writer, column, error);
    return finish_in_memory(writer, column, error);
}

void image_writer_free(struct image_writer *writer)
{
    if (writer->file) {
        close(writer->fd);
        column_remove_file(writer->folder, writer->file);
    }
    if (writer->block_hash)
        XXH3_freeState(writer->block_hash);
    bytes_free(&writer->pending);
    bytes_free(&writer->hashes);
}
