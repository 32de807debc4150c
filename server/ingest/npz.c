/* The file is spooled first, since a zip archive's directory comes last. */
#include "ingest/npz.h"

#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"
#include "codecs/zip.h"
#include "ingest/binary.h"
#include "ingest/lookalike.h"
#include "ingest/names.h"

#define SUFFIX ".npy"

enum {
    /* In the header of a zip archive's first member. */
    NAME_LENGTH_AT = 26,
    NAME_AT = 30,
};

static bool has_suffix(const char *name, size_t length)
{
    size_t suffix = strlen(SUFFIX);
    return length > suffix && memcmp(name + length - suffix, SUFFIX, suffix) == 0;
}

bool npz_recognise(const char *head, size_t length)
{
    uint16_t name_length;
    if (length < NAME_AT || memcmp(head, "PK\3\4", 4) != 0)
        return false;
    memcpy(&name_length, head + NAME_LENGTH_AT, sizeof name_length);
    return name_length <= length - NAME_AT && has_suffix(head + NAME_AT, name_length);
}

static bool name_column(struct import *import, struct zip_reader *archive, size_t index)
{
    char **names = import->ingested->names;
    const char *name = zip_reader_name(archive, index, import->error);
    if (!name)
        return false;
    size_t length = strlen(name);
    if (!has_suffix(name, length) || !utf8_valid(name, length))
        return error_set(
            import->error, ERROR_UNSUPPORTED_FORMAT,
            "the .npz file holds \"%.200s\", which is no array; make it with numpy.savez", name);
    length -= strlen(SUFFIX);
    if (length > IMPORT_MAX_NAME_BYTES)
        return error_set(import->error, ERROR_BAD_FILE,
                         "a name in the .npz file is over %d bytes; shorten it",
                         IMPORT_MAX_NAME_BYTES);
    names[index] = strndup(name, length);
    if (!names[index])
        return error_memory(import->error);
    for (size_t i = 0; i < index; i++) {
        if (strcmp(names[i], names[index]) == 0)
            return error_set(import->error, ERROR_BAD_FILE,
                             "the .npz file holds \"%.200s\" twice; save it again", names[i]);
    }
    return true;
}

static bool name_columns(struct import *import, struct zip_reader *archive)
{
    uint64_t count = zip_reader_count(archive);
    if (count == 0 || count > IMPORT_MAX_COLUMNS)
        return error_set(import->error, ERROR_BAD_FILE,
                         "the .npz file holds %" PRIu64 " arrays, and a table has 1 to %d", count,
                         IMPORT_MAX_COLUMNS);
    if (!import_make_columns(import, count))
        return false;
    import->ingested->is_table = true;
    for (size_t i = 0; i < count; i++) {
        if (!name_column(import, archive, i))
            return false;
    }
    return true;
}

/* `inflated` counts the bytes of all members, which share one limit. */
static bool read_column(struct import *import, struct zip_reader *archive, size_t index,
                        const struct given_dtype *dtype, uint64_t *inflated)
{
    struct import_source source;
    struct stream *member = zip_reader_member(archive, index, import->error);
    if (!member || !source_open(&source, member, import->request->max_bytes, import->error))
        return false;
    if (!binary_is_npy(source.head, source.head_length))
        return error_set(import->error, ERROR_BAD_FILE, "it is no array; make it with numpy.savez");
    if (!binary_read_column(import, &source, dtype->given ? &dtype->dtype : NULL,
                            &import->ingested->columns[index]))
        return false;
    *inflated += source.position;
    return *inflated <= source.limit ||
           error_set(import->error, ERROR_TOO_LARGE,
                     "the arrays so far are over the limit of %" PRIu64 " bytes (--max-upload)",
                     source.limit);
}

static void check_lengths(struct import *import)
{
    const struct ingested *table = import->ingested;
    uint64_t rows = table->columns[0].info.rows;
    for (size_t i = 1; i < table->count; i++) {
        if (table->columns[i].info.rows == rows)
            continue;
        import_warn(import,
                    "\"%.100s\" has %" PRIu64 " rows and \"%.100s\" %" PRIu64
                    ", so the arrays can only be used apart, as NAME:COLUMN",
                    table->names[0], rows, table->names[i], table->columns[i].info.rows);
        return;
    }
}

static bool read_table(struct import *import, struct zip_reader *archive)
{
    struct given_dtype dtypes[IMPORT_MAX_COLUMNS];
    uint64_t inflated = 0;
    if (!name_columns(import, archive) || !names_find_dtypes(import, dtypes))
        return false;
    for (size_t i = 0; i < import->ingested->count; i++) {
        if (!read_column(import, archive, i, &dtypes[i], &inflated))
            return error_wrap(import->error, "\"%.200s\" in the .npz file",
                              import->ingested->names[i]);
    }
    check_lengths(import);
    return lookalike_check(import, NULL, NULL);
}

static bool read_spooled(struct import *import, struct spool *file)
{
    if (!source_spool(&import->source, file, import->error))
        return false;
    struct zip_reader *archive = zip_reader_open(file, import->error);
    if (!archive)
        return error_wrap(import->error, "the .npz file cannot be read");
    bool ok = read_table(import, archive);
    zip_reader_close(archive);
    return ok;
}

bool npz_read(struct import *import)
{
    struct spool file = {.folder = import->request->folder};
    bool ok = read_spooled(import, &file);
    spool_clear(&file);
    return ok;
}
