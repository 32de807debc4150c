#include "ingest/arrow/arrow.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parallel.h"
#include "ingest/arrow/rows.h"
#include "ingest/foreign.h"
#include "ingest/lookalike.h"
#include "ingest/names.h"

#define COPIED_BYTES (256 * KIB)

_Static_assert(ARROW_MAX_FIELDS == (int)IMPORT_MAX_COLUMNS, "the limits on a table are one");
_Static_assert(ARROW_MAX_NAME_BYTES == (int)IMPORT_MAX_NAME_BYTES, "the limits on a name are one");
_Static_assert(ARROW_MAX_WIDTH == (int)IMPORT_MAX_WIDTH, "the limits on a code are one");

/* Text could start with the word too. */
static bool starts_with_mark(const char *head, size_t length, const char *word)
{
    return strncmp(head, word, strlen(word)) == 0 && foreign_has_control_code(head, length);
}

bool arrow_is_parquet(const char *head, size_t length)
{
    return starts_with_mark(head, length, "PAR1");
}

/* A stream starts with -1, and then the length of its schema, which is padded to 8 bytes. */
bool arrow_is_ipc(const char *head, size_t length)
{
    int32_t start[2] = {0};
    memcpy(start, head, MIN(length, sizeof start));
    bool is_stream = start[0] == -1 && start[1] > 0 && start[1] % 8 == 0;
    return is_stream || starts_with_mark(head, length, "ARROW1");
}

/* Both formats are read from the end, so all must have come first. */
static bool save_upload(struct import *import, struct arrow_upload *upload)
{
    uint64_t number;
    upload->file = column_create_file(import->request->folder, &number, import->error);
    if (upload->file < 0)
        return false;
    column_remove_file(import->request->folder, number);
    char *piece = aligned_alloc(COPY_ALIGNMENT, COPIED_BYTES);
    bool ok = piece || error_memory(import->error);
    for (size_t got = COPIED_BYTES; ok && got == COPIED_BYTES; upload->file_bytes += got) {
        ok = source_read(&import->source, piece, COPIED_BYTES, &got, import->error) &&
             column_watch_room(import->request->folder, got, import->error);
        if (ok)
            ok = file_write_at(upload->file, piece, got, upload->file_bytes, import->error);
    }
    free(piece);
    return ok;
}

/* The sooner it goes, the less of it the system writes to the disk. */
static void release_file(struct arrow_upload *upload)
{
    decoder_stop(&upload->first);
    if (upload->file >= 0)
        close(upload->file);
    upload->file = -1;
}

static bool name_columns(struct import *import, struct arrow_upload *upload)
{
    upload->columns = calloc(upload->table.fields + 1UL, sizeof *upload->columns);
    if (!upload->columns)
        return error_memory(import->error);
    if (upload->table.note[0])
        import_warn(import, "%s", upload->table.note);
    for (uint32_t i = 0; i < upload->table.fields; i++) {
        const struct arrow_field *field = &upload->fields[i];
        if (field->is_left_out)
            import_warn(import, "column \"%.200s\" %s", field->name, field->note);
        else
            upload->columns[upload->count++].choice.field = i;
    }
    if (upload->count == 0)
        return error_set(import->error, ERROR_UNSUPPORTED_FORMAT,
                         "the %s file has no column that can be read; lists, structs and maps must "
                         "be flattened first",
                         upload->format);
    if (!import_make_columns(import, upload->count))
        return false;
    import->ingested->is_table = true;
    for (size_t i = 0; i < upload->count; i++) {
        const char *name = upload->fields[upload->columns[i].choice.field].name;
        if (name[0] && !(import->ingested->names[i] = strdup(name)))
            return error_memory(import->error);
    }
    return names_complete(import);
}

static bool open_columns(struct import *import, struct arrow_upload *upload)
{
    struct given_dtype given[IMPORT_MAX_COLUMNS];
    if (!names_find_dtypes(import, given))
        return false;
    for (size_t i = 0; i < upload->count; i++) {
        struct arrow_destination *column = &upload->columns[i];
        const struct arrow_field *field = &upload->fields[column->choice.field];
        enum dtype dtype = given[i].given ? given[i].dtype : field->type.dtype;
        column->cast.name = import->ingested->names[i];
        column->cast.date_order = import->options.dates;
        if (!destination_open(column, field, dtype, import->request->folder, import->error))
            return false;
        if (field->note[0] && dtype == field->type.dtype)
            import_warn(import, "column \"%.200s\" %s", column->cast.name, field->note);
    }
    return true;
}

struct finishing {
    struct arrow_upload *upload;
    struct column *finished;
};

/* The system takes a while to free a large file, so that is a step beside the columns'. */
static bool finish_step(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct finishing *finishing = context;
    if (index-- > 0)
        return destination_finish(&finishing->upload->columns[index], &finishing->finished[index],
                                  error);
    release_file(finishing->upload);
    return true;
}

static bool read_table(struct import *import, struct arrow_upload *upload)
{
    struct error *error = import->error;
    if (!save_upload(import, upload))
        return false;
    if (!decoder_start(&upload->first, import->request, upload->format, upload->file, error))
        return false;
    uint64_t max_bytes = import->request->max_bytes; /* and a row takes one at least */
    if (!decoder_describe(&upload->first, max_bytes, &upload->table, &upload->fields, error))
        return false;
    if (!name_columns(import, upload) || !open_columns(import, upload))
        return false;
    if (!rows_load(upload, max_bytes, error))
        return false;
    struct finishing finishing = {.upload = upload, .finished = import->ingested->columns};
    if (!parallel_for(1 + upload->count, finish_step, &finishing, error))
        return false;
    return lookalike_check(import, NULL, NULL);
}

static bool read_upload(struct import *import, const char *format,
                        bool (*recognise)(const char *head, size_t length))
{
    const struct import_source *source = &import->source;
    if (!recognise(source->head, source->head_length)) {
        if (!foreign_check(source, import->error))
            return false;
        return error_at(import->error, ERROR_BAD_FILE, "format",
                        "the upload is no %s file; leave ?format= out to have it recognised",
                        format);
    }
    if (!arrow_process_check(format, import->error))
        return false;

    struct arrow_upload upload = {.request = import->request, .format = format, .file = -1};
    bool ok = read_table(import, &upload);
    release_file(&upload);
    for (size_t i = 0; i < upload.count; i++)
        destination_close(&upload.columns[i]);
    free(upload.columns);
    free(upload.fields);
    return ok;
}

bool arrow_read_parquet(struct import *import)
{
    return read_upload(import, "Parquet", arrow_is_parquet);
}

bool arrow_read_ipc(struct import *import)
{
    return read_upload(import, "Arrow", arrow_is_ipc);
}
