#include "checks.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "codecs/export.h"
#include "codecs/json.h"

void check_refusal(const struct error *error)
{
    assert(error->code != ERROR_NONE && error->code != ERROR_INTERNAL);
    assert(error->code != ERROR_OUT_OF_MEMORY && error->code != ERROR_STORAGE);
    assert(error->message[0]);
}

static void check_dictionary(const struct column *column)
{
    struct error error;
    struct dictionary words;
    assert(column_dictionary(column, &words, &error));
    for (uint32_t code = 0, found; code < words.count; code++) {
        size_t length;
        const char *word = dictionary_word(&words, code, &length);
        assert(utf8_valid(word, length));
        assert(dictionary_find(&words, word, length, &found) && found == code);
    }
}

static bool is_less(enum dtype dtype, union scalar a, union scalar b)
{
    if (dtype_is_float(dtype))
        return a.f < b.f || (!isnan(a.f) && isnan(b.f));
    return dtype_is_signed(dtype) ? a.i < b.i : a.u < b.u;
}

void check_column(const struct column *column)
{
    const struct column_info *info = &column->info;
    struct error error;
    assert(column_verify(column, &error));
    uint64_t missing = 0;
    bool sorted = info->width == 0;
    const uint8_t *validity = NULL;
    if (column_has_validity(info))
        validity = column_validity(column, 0, info->rows, &error);
    for (size_t i = 0; i < column_elements(info); i++) {
        if (validity && !validity_has(validity, i / MAX(info->width, 1))) {
            missing++;
            continue;
        }
        union scalar value = dtype_load(info->dtype, column->image, i);
        if (dtype_is_float(info->dtype) && isnan(value.f))
            missing++;
        else
            assert(!is_less(info->dtype, value, info->min) &&
                   !is_less(info->dtype, info->max, value));
        sorted &=
            i == 0 || !is_less(info->dtype, value, dtype_load(info->dtype, column->image, i - 1));
    }
    assert(missing == info->missing && (validity || sorted == info->sorted));
    if (info->dtype == DTYPE_TEXT)
        check_dictionary(column);
}

static void check_export(const struct ingested *ingested, const struct export_format *format)
{
    if (strcmp(format->name, "parquet") == 0 || strcmp(format->name, "arrow") == 0)
        return; /* another program writes them */
    struct error error;
    struct export_request request = {.format = format,
                                     .is_table = ingested->is_table,
                                     .count = ingested->count,
                                     .columns = ingested->columns,
                                     .names = (const char *const *)ingested->names,
                                     .limit = UINT64_MAX};
    struct export *export = export_open(&request, &error);
    if (!export) {
        assert(strcmp(format->name, "npy") == 0 || strcmp(format->name, "raw") == 0);
        return;
    }
    struct bytes out = {0};
    do {
        assert(export_next(export, &out, &error));
    } while (!export_is_finished(export));
    if (strcmp(format->name, "json") == 0 && !strstr(out.data, "\\u0000")) {
        cJSON *tree = json_parse(out.data, out.length, 3, &error);
        assert(tree);
        cJSON_Delete(tree);
    }
    bytes_free(&out);
    export_close(export);
}

static void check_report(const struct ingested *ingested)
{
    struct error error;
    struct bytes object = {0};
    bytes_printf(&object, "{%s}", ingested->report.data);
    cJSON *tree = json_parse(object.data, object.length, 2, &error);
    assert(json_is_list(json_member(tree, "warnings")));
    cJSON_Delete(tree);
    bytes_free(&object);
}

struct memory_stream {
    struct stream stream;
    const char *at;
    size_t left;
};

/* Hands out odd pieces, as a network does. */
static ssize_t read_memory(struct stream *stream, void *destination, size_t capacity,
                           struct error *error)
{
    (void)error;
    struct memory_stream *memory = (struct memory_stream *)stream;
    size_t length = MIN(MIN(capacity, memory->left), 61);
    memcpy(destination, memory->at, length);
    memory->at += length;
    memory->left -= length;
    return (ssize_t)length;
}

void check_upload(const void *file, size_t size, const struct ingest_option *options,
                  size_t option_count, unsigned choice)
{
    struct memory_stream body = {{read_memory}, file, size};
    struct ingest_request request = {.body = &body.stream, .max_bytes = MIB};
    if (choice < option_count) {
        request.options = &options[choice];
        request.option_count = 1;
    }
    struct ingested ingested;
    struct error error = {0};
    if (!ingest_read(&request, &ingested, &error)) {
        check_refusal(&error);
        return;
    }
    for (size_t i = 0; i < ingested.count; i++) {
        assert(ingested.columns[i].info.rows == ingested.columns[0].info.rows);
        check_column(&ingested.columns[i]);
    }
    check_report(&ingested);
    for (size_t i = 0; export_formats[i]; i++)
        check_export(&ingested, export_formats[i]);
    ingest_free(&ingested);
}
