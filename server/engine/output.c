#include "engine/output.h"

#include <stdlib.h>
#include <string.h>

#include "engine/intermediate.h"

void output_declare(struct job *job, struct output_form form)
{
    struct output *grown = reallocarray(job->outputs, job->output_count + 1, sizeof *grown);
    if (!grown) {
        error_memory(&job->error);
        return;
    }
    job->outputs = grown;
    grown[job->output_count++] = (struct output){.form = form};
}

static struct output *find(struct job *job, const char *name)
{
    for (size_t i = 0; i < job->output_count; i++) {
        if (strcmp(job->outputs[i].form.name, name) == 0)
            return &job->outputs[i];
    }
    abort(); /* the kind's fault, whatever the request */
}

struct output_form *output_form(struct job *job, const char *name)
{
    return &find(job, name)->form;
}

struct column_info output_type(const struct output_form *form)
{
    return form->like
               ? column_type_of(&form->like->info)
               : (struct column_info){.dtype = form->dtype, .keeps_blanks = form->keeps_blanks};
}

/* What the device cannot hold must go to the disk, even between steps. */
static void check_room(struct run *run, const struct job *job, const struct output *output)
{
    const struct input *model = output->form.as_long_as;
    uint64_t bytes = model ? model->info.rows * dtype_size(output->sink.type.dtype) : 0;
    if (bytes > run->info->usable_memory && (job->destination.stores || output->last_reader))
        column_check_room(job->destination.folder, bytes, &run->error);
}

bool output_open(struct run *run, struct job *job, struct output *output)
{
    if (output->is_open || !run_ok(run))
        return run_ok(run);
    const struct destination *destination = &job->destination;
    const struct output_form *form = &output->form;
    struct row_sink *sink = &output->sink;
    output->is_open = true;
    sink->type = output_type(form);
    check_room(run, job, output);
    sink->words = form->words;
    if (sink->type.dtype == DTYPE_TEXT && form->like && !form->words)
        sink->words = input_dictionary(run, form->like);

    if (output->last_reader && run_ok(run))
        output->intermediate =
            intermediate_create(destination->folder, &sink->type, sink->words, &run->error);
    if (destination->stores && run_ok(run))
        sink->writer = column_writer_open_as(destination->folder, &sink->type, &run->error);
    if (destination->digests && run_ok(run)) {
        sink->digest = XXH3_createState();
        if (!sink->digest || XXH3_64bits_reset(sink->digest) != XXH_OK)
            error_memory(&run->error);
    }
    return run_ok(run);
}

/* A stored array stays on the device for later jobs, if it came in one piece. */
static void keep_resident(struct run *run, struct output *output,
                          const struct device_column *column)
{
    uint64_t count = column->info.rows, bytes = count * dtype_size(output->sink.type.dtype);
    bool is_first = output->rows == 0;
    resident_rename(run->device, output->resident_key, 0);
    output->resident_key = 0;
    output->rows += count;

    /* Storing text renumbers its codes, so the device's would be wrong. */
    if (!column->buffer || !is_first || !output->sink.writer || bytes <= COLUMN_SMALL_BYTES ||
        output->sink.type.dtype == DTYPE_TEXT)
        return;
    struct buffer *own = resident_claim(run, column->buffer, bytes);
    if (!own)
        return;
    output->resident_key = resident_keep_unnamed(run, own);
    struct buffer *present = column->present ? resident_claim(run, column->present, count) : NULL;
    if (present)
        resident_keep(run, present, resident_present_key(output->resident_key),
                      (struct resident_note){0});
    run_release(run, own);
    run_release(run, present);
}

bool output_column(struct run *run, struct job *job, struct device_column column)
{
    uint64_t count = column.info.rows;
    struct output *output = run_ok(run) && count > 0 ? find(job, column.name) : NULL;
    if (output && output_open(run, job, output)) {
        if (output->intermediate) {
            intermediate_add_column(run, output->intermediate, &column);
        } else {
            keep_resident(run, output, &column);
            sink_take_column(run, &output->sink, &column);
        }
    }
    column_release(run, &column);
    return run_ok(run);
}

bool output_table(struct run *run, struct job *job, struct device_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        output_column(run, job, table->columns[i]);
    table->count = 0;
    return run_ok(run);
}

bool output_rows(struct run *run, struct job *job, const char *name, const void *rows,
                 uint64_t count)
{
    struct output *output = find(job, name);
    if (count == 0 || !output_open(run, job, output))
        return run_ok(run);
    if (output->intermediate)
        return intermediate_add_rows(run, output->intermediate, rows, count);
    keep_resident(run, output, &(struct device_column){.info.rows = count});
    return sink_take_rows(run, &output->sink, rows, count);
}

bool output_sparse_rows(struct run *run, struct job *job, const char *name, const void *rows,
                        const uint8_t *present, uint64_t count)
{
    struct output *output = find(job, name);
    if (count == 0 || !output_open(run, job, output))
        return run_ok(run);
    return sink_take_sparse_rows(run, &output->sink, rows, present, count);
}

bool output_number(struct run *run, struct job *job, const char *name, enum dtype dtype,
                   union scalar value)
{
    struct bytes *json = &find(job, name)->json;
    json_put_number(json, dtype, value);
    return run_ok(run) && bytes_check(json, &run->error);
}

bool output_count(struct run *run, struct job *job, const char *name, uint64_t count)
{
    return output_number(run, job, name, DTYPE_UINT64, (union scalar){.u = count});
}

bool output_json(struct run *run, struct job *job, const char *name, const char *format, ...)
{
    struct bytes *json = &find(job, name)->json;
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(json, format, arguments);
    va_end(arguments);
    return run_ok(run) && bytes_check(json, &run->error);
}
