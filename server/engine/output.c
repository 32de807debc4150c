#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/utf8.h"
#include "codecs/export.h"
#include "column/column_writer.h"
#include "device/resident.h"
#include "device/transfer.h"
#include "engine/results.h"

/* A download lets the worker look up this often, to notice a cancel. */
#define DOWNLOAD_SLICE_BYTES (32 * MIB)

static struct output *add_output(struct run *run, struct job *job, const char *name)
{
    if (!run_ok(run))
        return NULL;
    struct output **link = &job->results->outputs;
    while (*link)
        link = &(*link)->next;
    struct output *output = *link = calloc(1, sizeof *output);
    if (!output || !(output->name = strdup(name))) {
        error_memory(&run->error);
        return NULL;
    }
    output->results = job->results;
    return output;
}

bool output_number(struct run *run, struct job *job, const char *name, enum dtype dtype,
                   union scalar value)
{
    struct output *output = add_output(run, job, name);
    if (!output)
        return false;
    json_put_number(&output->json, dtype, value);
    return bytes_check(&output->json, &run->error);
}

bool output_count(struct run *run, struct job *job, const char *name, uint64_t count)
{
    return output_number(run, job, name, DTYPE_UINT64, (union scalar){.u = count});
}

bool output_json(struct run *run, struct job *job, const char *name, const char *format, ...)
{
    struct output *output = add_output(run, job, name);
    if (!output)
        return false;
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(&output->json, format, arguments);
    va_end(arguments);
    return bytes_check(&output->json, &run->error);
}

static struct output *open_rows(struct run *run, struct job *job, const char *name,
                                enum dtype dtype, uint32_t width,
                                const struct dictionary *dictionary)
{
    struct output *output = add_output(run, job, name);
    if (!output)
        return NULL;
    output->dtype = dtype;
    output->width = width;
    output->dictionary = dictionary;
    if (job->results->wants_digest) {
        output->digest = XXH3_createState();
        if (!output->digest || XXH3_64bits_reset(output->digest) != XXH_OK)
            error_memory(&run->error);
    }
    if (job->results->folder && run_ok(run))
        output->writer = column_writer_open(job->results->folder, dtype, width, &run->error);
    return run_ok(run) ? output : NULL;
}

struct output *output_open(struct run *run, struct job *job, const char *name, enum dtype dtype,
                           const struct dictionary *dictionary)
{
    return open_rows(run, job, name, dtype, 0, dictionary);
}

struct output *output_open_like(struct run *run, struct job *job, const char *name,
                                struct input *input)
{
    bool is_text = input->info.dtype == DTYPE_TEXT;
    return open_rows(run, job, name, input->info.dtype, input->info.width,
                     is_text ? input_dictionary(run, input) : NULL);
}

static uint64_t row_bytes(const struct output *output)
{
    return dtype_size(output->dtype) * MAX(output->width, 1);
}

static bool take_bytes(void *context, const void *piece, size_t bytes, struct error *error)
{
    struct output *output = context;
    size_t count = bytes / dtype_size(output->dtype);
    if (output->digest)
        XXH3_64bits_update(output->digest, piece, bytes);
    if (!output->writer || count == 0)
        return true;
    if (output->dtype == DTYPE_TEXT)
        return column_writer_append_codes(output->writer, output->dictionary, piece, count, error);
    return column_writer_append(output->writer, piece, count, error);
}

/* The copy on the device is of use only while it holds the whole array. */
static void note_rows(struct run *run, struct output *output, uint64_t count, uint64_t ticket)
{
    if (count == 0)
        return;
    resident_redeem(run->device, output->ticket, 0);
    output->ticket = ticket;
    output->rows += count;
}

bool output_append(struct run *run, struct output *output, const void *rows, uint64_t count)
{
    if (!run_ok(run))
        return false;
    note_rows(run, output, count, 0);
    return take_bytes(output, rows, count * row_bytes(output), &run->error);
}

bool output_append_buffer(struct run *run, struct output *output, struct buffer *buffer,
                          uint64_t first, uint64_t count)
{
    if (!run_ok(run))
        return false;
    uint64_t offset = first * row_bytes(output), bytes = count * row_bytes(output);
    /* Storing text renumbers its codes, so the device's would be wrong. */
    bool stays = output->writer && output->rows == 0 && bytes > COLUMN_SMALL_BYTES &&
                 output->dtype != DTYPE_TEXT;
    note_rows(run, output, count, stays ? resident_copy(run, buffer, offset, bytes) : 0);
    for (uint64_t done = 0; done < bytes && run_ok(run); done += DOWNLOAD_SLICE_BYTES) {
        if (done == 0 || run_checkpoint(run, 0))
            transfer_receive(run, buffer, offset + done, MIN(DOWNLOAD_SLICE_BYTES, bytes - done),
                             take_bytes, output);
    }
    return run_ok(run);
}

static bool finish_array(struct run *run, struct output *output, struct error *error)
{
    struct column_writer *writer = output->writer;
    output->writer = NULL;
    if (!column_writer_finish(writer, &output->column, error))
        return false;
    resident_redeem(run->device, output->ticket, output->column.info.file);
    return true;
}

bool results_finish(struct run *run, struct job *job)
{
    struct results *results = job->results;
    for (struct output *output = results->outputs; output; output = output->next) {
        if (output->writer && !finish_array(run, output, &job->error))
            return false;
        if (!results->wants_digest)
            continue;
        uint64_t array_digest = output->digest ? XXH3_64bits_digest(output->digest) : 0;
        results->digest = XXH3_64bits_withSeed(output->json.data, output->json.length,
                                               results->digest ^ array_digest);
    }
    return true;
}

static bool print_data(const struct column *column, const struct column_folder *folder,
                       struct bytes *out, struct error *error)
{
    bytes_puts(out, ",\"data\":");
    if (column->image)
        return export_json_list(column, out, error);
    struct column opened = {0}; /* a few long words can make a large column */
    bool ok = column_open(&opened, &column->info, folder, NULL, 0, error) &&
              export_json_list(&opened, out, error);
    column_close(&opened);
    return ok;
}

void results_print_shape(struct bytes *out, const struct column_info *info)
{
    bytes_printf(out, "\"dtype\":\"%s\",\"shape\":[%" PRIu64, dtype_name(info->dtype), info->rows);
    if (info->width)
        bytes_printf(out, ",%" PRIu32, info->width);
    bytes_putc(out, ']');
}

static bool print_array(const struct output *output, int64_t job_id, struct bytes *out,
                        struct error *error)
{
    const struct column_info *info = &output->column.info;
    bytes_printf(out, "{\"id\":\"job_%" PRId64 ":", job_id);
    utf8_escape(out, output->name, strlen(output->name), true);
    bytes_puts(out, "\",");
    results_print_shape(out, info);
    if (column_elements(info) <= RESULTS_INLINE_ELEMENTS &&
        !print_data(&output->column, output->results->folder, out, error))
        return false;
    bytes_putc(out, '}');
    return true;
}

bool results_print(const struct results *results, int64_t job_id, struct bytes *out,
                   struct error *error)
{
    bytes_putc(out, '{');
    for (const struct output *output = results->outputs; output; output = output->next) {
        json_put_string(out, output->name);
        bytes_putc(out, ':');
        bytes_append(out, output->json.data, output->json.length);
        if (output->json.length == 0 && !print_array(output, job_id, out, error))
            return false;
        bytes_puts(out, output->next ? "," : "");
    }
    bytes_putc(out, '}');
    return bytes_check(out, error);
}

void results_free(struct results *results, struct device *device, bool kept)
{
    while (results->outputs) {
        struct output *output = results->outputs;
        results->outputs = output->next;
        if (!kept) {
            resident_redeem(device, output->ticket, 0);
            resident_redeem(device, output->column.info.file, 0);
            column_remove_file(results->folder, output->column.info.file);
        }
        column_writer_abort(output->writer);
        column_close(&output->column);
        XXH3_freeState(output->digest);
        bytes_free(&output->json);
        free(output->name);
        free(output);
    }
}
