#include "engine/batch.h"

#include <string.h>

#include "engine/output.h"

struct batch batch_begin(struct run *run, size_t job_count, size_t header_bytes, size_t row_bytes)
{
    struct batch batch = {.run = run, .header_bytes = header_bytes, .row_bytes = row_bytes};
    batch_add_rows(&batch, divide_up(job_count * header_bytes, row_bytes));
    return batch;
}

void batch_set_header(struct batch *batch, size_t job, const void *header)
{
    if (run_ok(batch->run))
        memcpy(batch->image.data + job * batch->header_bytes, header, batch->header_bytes);
}

uint32_t batch_next_row(const struct batch *batch)
{
    return (uint32_t)(batch->image.length / batch->row_bytes);
}

void *batch_add_rows(struct batch *batch, uint64_t count)
{
    size_t bytes = count * batch->row_bytes;
    if (!run_ok(batch->run))
        return NULL;
    char *rows = bytes_reserve(&batch->image, bytes);
    if (!bytes_check(&batch->image, &batch->run->error))
        return NULL;
    bytes_resize(&batch->image, batch->image.length + bytes);
    return memset(rows, 0, bytes);
}

void batch_add_input(struct batch *batch, struct input *input)
{
    const void *elements = input_rows(batch->run, input, 0, input->info.rows);
    void *rows = batch_add_rows(batch, input->info.rows);
    if (rows)
        memcpy(rows, elements, column_data_bytes(&input->info));
}

void batch_add_scalars(struct batch *batch, struct input *input)
{
    const void *elements = input_rows(batch->run, input, 0, input->info.rows);
    union scalar *scalars = batch_add_rows(batch, input->info.rows);
    for (uint64_t row = 0; scalars && row < input->info.rows; row++)
        scalars[row] = dtype_load(input->info.dtype, elements, row);
}

struct buffer *batch_send(struct batch *batch)
{
    return run_upload(batch->run, batch->image.data, batch->image.length);
}

void batch_free(struct batch *batch)
{
    bytes_free(&batch->image);
}

struct batch_layout batch_lay_out(struct run *run, struct job **jobs, size_t count, size_t index)
{
    uint32_t *starts = run_host_alloc(run, count + 1, sizeof *starts);
    for (size_t i = 0; starts && i < count; i++)
        starts[i + 1] = starts[i] + (uint32_t)jobs[i]->inputs[index].info.rows;
    return (struct batch_layout){starts, run_upload(run, starts, (count + 1) * sizeof *starts)};
}

static struct buffer *pack_present(struct run *run, struct job **jobs, size_t count, size_t index)
{
    struct batch batch = batch_begin(run, count, 0, 1);
    for (size_t i = 0; i < count; i++) {
        struct input *input = &jobs[i]->inputs[index];
        const uint8_t *validity = input_validity(run, input);
        uint8_t *present = batch_add_rows(&batch, input->info.rows);
        for (uint64_t row = 0; present && row < input->info.rows; row++)
            present[row] = !validity || validity_has(validity, row);
    }
    struct buffer *buffer = batch_send(&batch);
    batch_free(&batch);
    return buffer;
}

struct device_column batch_pack(struct run *run, struct job **jobs, size_t count, size_t index)
{
    const struct input *first = &jobs[0]->inputs[index];
    struct batch batch = batch_begin(run, count, 0, dtype_size(first->info.dtype));
    for (size_t i = 0; i < count; i++)
        batch_add_input(&batch, &jobs[i]->inputs[index]);
    struct device_column column =
        column_alloc(run, input_name(first), first->info.dtype, batch_next_row(&batch));
    run_write(run, column.buffer, 0, batch.image.length, batch.image.data);
    batch_free(&batch);
    if (column_has_validity(&first->info))
        column.present = pack_present(run, jobs, count, index);
    return column;
}

void *batch_fetch(struct run *run, struct buffer *buffer, uint64_t bytes)
{
    void *copy = run_host_alloc(run, bytes, 1);
    return run_read(run, buffer, 0, bytes, copy) ? copy : NULL;
}

bool batch_deal(struct run *run, struct job **jobs, size_t count, size_t index,
                const struct device_column *column, const uint32_t *starts, const uint32_t *counts)
{
    const char *rows = NULL;
    const uint8_t *present =
        column->present ? batch_fetch(run, column->present, column->info.rows) : NULL;
    size_t size = dtype_size(column->info.dtype);
    for (size_t i = 0; i < count && run_ok(run); i++) {
        if (index >= jobs[i]->output_count)
            continue;
        if (!rows && !(rows = batch_fetch(run, column->buffer, column->info.rows * size)))
            break;
        const char *name = jobs[i]->outputs[index].form.name, *own = rows + starts[i] * size;
        uint32_t length = counts ? counts[i] : starts[i + 1] - starts[i];
        if (present)
            output_sparse_rows(run, jobs[i], name, own, present + starts[i], length);
        else
            output_rows(run, jobs[i], name, own, length);
    }
    return run_ok(run);
}
