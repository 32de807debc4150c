#include "codecs/zip.h"

#include <stdlib.h>
#include <zip.h>

#define MAX_DIRECTORY_BYTES (4 * MIB) /* libzip holds all of it in memory */

struct zip_reader {
    struct stream stream;
    const struct spool *file;
    uint64_t offset;
    uint64_t directory_bytes;
    struct error failure; /* of the spool, which explains more than libzip then can */
    zip_error_t zip_error;
    zip_t *archive;
    zip_file_t *member;
};

static zip_int64_t read_file(struct zip_reader *reader, void *data, uint64_t length)
{
    length = MIN(length, spool_size(reader->file) - reader->offset);
    reader->directory_bytes += reader->archive ? 0 : length;
    if (reader->directory_bytes > MAX_DIRECTORY_BYTES)
        error_fill(&reader->failure, ERROR_BAD_FILE, "", "the zip archive has too many members");
    if (reader->failure.code ||
        !spool_read(reader->file, reader->offset, length, data, &reader->failure)) {
        zip_error_set(&reader->zip_error, ZIP_ER_READ, 0);
        return -1;
    }
    reader->offset += length;
    return (zip_int64_t)length;
}

static zip_int64_t seek_file(struct zip_reader *reader, void *data, uint64_t length)
{
    zip_int64_t offset = zip_source_seek_compute_offset(reader->offset, spool_size(reader->file),
                                                        data, length, &reader->zip_error);
    if (offset < 0)
        return -1;
    reader->offset = (uint64_t)offset;
    return 0;
}

static zip_int64_t serve_libzip(void *context, void *data, zip_uint64_t length,
                                zip_source_cmd_t command)
{
    struct zip_reader *reader = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
        return read_file(reader, data, length);
    case ZIP_SOURCE_SEEK:
        return seek_file(reader, data, length);
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)reader->offset;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = spool_size(reader->file);
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&reader->zip_error, data, length);
    default:
        return 0; /* opening, closing and freeing */
    }
}

static void explain(const struct zip_reader *reader, zip_error_t *cause, struct error *error)
{
    if (reader->failure.code)
        *error = reader->failure;
    else if (zip_error_code_zip(cause) == ZIP_ER_MEMORY)
        (void)error_memory(error);
    else
        error_fill(error, ERROR_BAD_FILE, "",
                   "the zip archive is damaged, cut off or encrypted (%s); save it again, and send "
                   "all of it, with curl -T",
                   zip_error_strerror(cause));
}

static ssize_t read_member(struct stream *stream, void *destination, size_t capacity,
                           struct error *error)
{
    struct zip_reader *reader = (struct zip_reader *)stream;
    zip_int64_t got = zip_fread(reader->member, destination, capacity);
    zip_error_t *cause = zip_file_get_error(reader->member);
    if (got < 0)
        explain(reader, cause, error);
    return got;
}

struct zip_reader *zip_reader_open(const struct spool *file, struct error *error)
{
    struct zip_reader *reader = malloc(sizeof *reader);
    if (!reader) {
        (void)error_memory(error);
        return NULL;
    }
    *reader = (struct zip_reader){.stream.read = read_member, .file = file};
    zip_source_t *source = zip_source_function_create(serve_libzip, reader, &reader->zip_error);
    if (source)
        reader->archive = zip_open_from_source(source, ZIP_RDONLY, &reader->zip_error);
    if (reader->archive)
        return reader;
    explain(reader, &reader->zip_error, error);
    zip_source_free(source);
    zip_reader_close(reader);
    return NULL;
}

uint64_t zip_reader_count(const struct zip_reader *reader)
{
    return (uint64_t)zip_get_num_entries(reader->archive, 0);
}

const char *zip_reader_name(struct zip_reader *reader, uint64_t index, struct error *error)
{
    const char *name = zip_get_name(reader->archive, index, ZIP_FL_ENC_GUESS);
    if (!name)
        explain(reader, zip_get_error(reader->archive), error);
    return name;
}

struct stream *zip_reader_member(struct zip_reader *reader, uint64_t index, struct error *error)
{
    if (reader->member)
        zip_fclose(reader->member);
    reader->member = zip_fopen_index(reader->archive, index, 0);
    if (reader->member)
        return &reader->stream;
    explain(reader, zip_get_error(reader->archive), error);
    return NULL;
}

void zip_reader_close(struct zip_reader *reader)
{
    if (reader->member)
        zip_fclose(reader->member);
    if (reader->archive)
        zip_discard(reader->archive);
    zip_error_fini(&reader->zip_error);
    free(reader);
}
