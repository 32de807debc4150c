#include "codecs/export.h"

#include <stdlib.h>
#include <string.h>

#include "codecs/export_column.h"

#define PIECE_BYTES (256 * KIB)

const struct export_format *const export_formats[] = {
    &export_json, &export_npy, &export_csv, &export_raw, &export_parquet, &export_arrow, NULL,
};

const struct export_format *export_format_find(const char *name, struct error *error)
{
    for (size_t i = 0; export_formats[i]; i++) {
        if (!name || strcmp(name, export_formats[i]->name) == 0)
            return export_formats[i];
    }
    struct bytes names = {0};
    for (size_t i = 0; export_formats[i]; i++) {
        if (i > 0)
            bytes_puts(&names, export_formats[i + 1] ? ", " : " or ");
        bytes_puts(&names, export_formats[i]->name);
    }
    if (bytes_check(&names, error))
        error_fill(error, ERROR_INVALID_REQUEST, "format", "format must be %s", names.data);
    bytes_free(&names);
    return NULL;
}

struct export *export_open(const struct export_request *request, struct error *error)
{
    if (request->format->check && !request->format->check(request, error))
        return NULL;
    struct export *export = calloc(1, sizeof *export + request->count * sizeof *export->columns);
    if (!export) {
        (void)error_memory(error);
        return NULL;
    }
    export->format = request->format;
    export->is_table = request->is_table;
    export->names = request->names;
    export->unguarded = request->unguarded;
    export->count = request->count;
    for (size_t i = 0; i < request->count; i++) {
        if (!export_column_open(&export->columns[i], request, i, error)) {
            export_close(export);
            return NULL;
        }
    }
    export->wanted = UINT64_MAX;
    if (export->format->measure)
        export->format->measure(export);
    return export;
}

bool export_measure(const struct export *export, uint64_t *length)
{
    const struct export_layout *layout = &export->layout;
    uint64_t cells = layout->end - layout->cell;
    if (!export->format->measure || cells > INT64_MAX / layout->cell_bytes)
        return false;
    *length = layout->header_bytes + cells * layout->cell_bytes;
    return true;
}

void export_narrow(struct export *export, uint64_t first, uint64_t length)
{
    struct export_layout *layout = &export->layout;
    uint64_t header = layout->header_bytes, size = layout->cell_bytes;
    uint64_t skipped = (MAX(first, header) - header) / size;
    layout->end = layout->cell + divide_up(MAX(first + length, header) - header, size);
    layout->cell += skipped;
    export->started = first >= header;
    export->unwanted = export->started ? first - header - skipped * size : first;
    export->wanted = length;
}

/* Only whole headers and cells are written, so a range may have to lose some of its two ends. */
static void trim(struct export *export, struct bytes *out, size_t start)
{
    size_t length = MIN(out->length - start - export->unwanted, export->wanted);
    if (export->unwanted > 0)
        memmove(out->data + start, out->data + start + export->unwanted, length);
    bytes_resize(out, start + length);
    export->unwanted = 0;
    export->wanted -= length;
}

bool export_next(struct export *export, struct bytes *out, struct error *error)
{
    size_t start = out->length, limit = start + PIECE_BYTES;
    while (!export->finished && out->length < limit && !out->failed) {
        if (!export->format->step(export, out, error))
            return false;
        export->started = true;
        if (export->yields)
            break;
    }
    if (!bytes_check(out, error))
        return false;
    trim(export, out, start);
    return true;
}

bool export_is_finished(const struct export *export)
{
    return export->finished;
}

void export_close(struct export *export)
{
    if (export && export->format->close)
        export->format->close(export);
    for (size_t i = 0; export && i < export->count; i++)
        export_column_close(&export->columns[i]);
    free(export);
}

bool export_json_list(const struct column *column, struct bytes *out, struct error *error)
{
    struct export_request request = {
        .format = &export_json, .count = 1, .columns = column, .limit = UINT64_MAX};
    struct export *export = export_open(&request, error);
    bool ok = export != NULL;
    while (ok && !export->finished)
        ok = export_next(export, out, error);
    export_close(export);
    return ok;
}
