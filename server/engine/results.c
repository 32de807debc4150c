#include "engine/results.h"

#include <inttypes.h>
#include <string.h>

#include "base/parallel.h"
#include "base/utf8.h"
#include "codecs/export.h"
#include "engine/intermediate.h"

static bool finish_writer(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    struct output *output = (struct output *)context + index;
    return !output->sink.writer || sink_finish(&output->sink, &output->column, error);
}

/* Columns in files are finished side by side, so that their syncs overlap. */
static bool finish_writers(struct run *run, struct job *step)
{
    size_t files = 0;
    for (struct output *each = step->outputs; each < step->outputs + step->output_count; each++)
        files += each->sink.writer &&
                 each->rows * dtype_size(each->sink.type.dtype) > COLUMN_SMALL_BYTES;
    if (files > 0)
        run_leave_device(run);
    bool ok =
        parallel_for_if(files > 1, step->output_count, finish_writer, step->outputs, &step->error);
    run_return_to_device(run);
    return ok;
}

bool results_finish(struct run *run, struct job *step)
{
    struct output *end = step->outputs + step->output_count;
    for (struct output *output = step->outputs; output < end; output++) {
        if (!output->form.is_value && !output_open(run, step, output))
            return false;
        if (output->intermediate && !intermediate_finish(run, output->intermediate))
            return false;
    }
    if (!finish_writers(run, step))
        return false;
    for (struct output *output = step->outputs; output < end; output++)
        resident_rename(run->device, output->resident_key, output->column.info.file);
    return true;
}

uint64_t results_digest(const struct job *job)
{
    const struct job *last = job_last_step(job);
    uint64_t digest = 0;
    for (size_t i = 0; i < last->output_count; i++) {
        const struct output *output = &last->outputs[i];
        digest ^= output->sink.digest ? XXH3_64bits_digest(output->sink.digest) : 0;
        digest = XXH3_64bits_withSeed(output->json.data, output->json.length, digest);
    }
    return digest;
}

/* Whether a column of few rows would swell the record. Only text can. */
static bool is_large_text(const struct column *column)
{
    const struct column_info *info = &column->info;
    struct dictionary words;
    struct error ignored; /* printing the column meets the same fault */
    if (info->file)
        return true;
    if (info->dtype != DTYPE_TEXT || !column_dictionary(column, &words, &ignored))
        return false;
    const uint32_t *codes = column_rows(column, 0, info->rows, &ignored);
    const uint8_t *validity =
        column_has_validity(info) ? column_validity(column, 0, info->rows, &ignored) : NULL;
    size_t total = 0, length;
    for (uint64_t row = 0; codes && row < info->rows; row++) {
        if (validity && !validity_has(validity, row))
            continue;
        dictionary_word(&words, codes[row], &length);
        total += length;
    }
    return total > COLUMN_SMALL_BYTES;
}

void results_print_shape(struct bytes *out, const struct column_info *info)
{
    bytes_printf(out, "\"dtype\":\"%s\",\"shape\":[%" PRIu64, dtype_name(info->dtype), info->rows);
    if (info->width)
        bytes_printf(out, ",%" PRIu32, info->width);
    bytes_putc(out, ']');
    if (info->dtype == DTYPE_TIMESTAMP) {
        bytes_printf(out, ",\"decimals\":%d,\"time_zone\":", info->time_digits);
        json_put_string(out, info->time_zone[0] ? info->time_zone : NULL);
    }
}

static bool print_array(const struct output *output, int64_t job_id, struct bytes *out,
                        struct error *error)
{
    const struct column_info *info = &output->column.info;
    bytes_printf(out, "{\"id\":\"job_%" PRId64 ":", job_id);
    utf8_escape(out, output->form.name, strlen(output->form.name), true);
    bytes_puts(out, "\",");
    results_print_shape(out, info);
    if (column_elements(info) <= RESULTS_INLINE_ELEMENTS && !is_large_text(&output->column)) {
        bytes_puts(out, ",\"data\":");
        if (!export_json_list(&output->column, out, error))
            return false;
    }
    bytes_putc(out, '}');
    return true;
}

bool results_print(const struct job *job, int64_t job_id, struct bytes *out, struct error *error)
{
    const struct job *last = job_last_step(job);
    bytes_putc(out, '{');
    for (size_t i = 0; i < last->output_count; i++) {
        const struct output *output = &last->outputs[i];
        bytes_puts(out, i > 0 ? "," : "");
        json_put_string(out, output->form.name);
        bytes_putc(out, ':');
        if (output->form.is_value)
            bytes_append(out, output->json.data, output->json.length);
        else if (!print_array(output, job_id, out, error))
            return false;
    }
    bytes_putc(out, '}');
    return bytes_check(out, error);
}

static void clear_output(const struct job *step, struct output *output, struct device *device,
                         bool kept)
{
    if (!kept) {
        resident_rename(device, output->resident_key, 0);
        resident_rename(device, output->column.info.file, 0);
        column_remove_file(step->destination.folder, output->column.info.file);
    }
    intermediate_free(output->intermediate, device);
    sink_free(&output->sink);
    column_close(&output->column);
    bytes_free(&output->json);
    *output = (struct output){.form = output->form, .last_reader = output->last_reader};
    output->form.words = NULL;
}

void results_clear(struct job *job, struct device *device, bool kept)
{
    for (struct job *step = job->steps; step < job->steps + job->step_count; step++) {
        for (size_t i = 0; i < step->output_count; i++)
            clear_output(step, &step->outputs[i], device, kept);
    }
}
