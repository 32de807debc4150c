#include "engine/batch.h"

#include <string.h>

static struct input *nth_input(const struct job *job, const char *param, size_t index)
{
    return job_input(job, param) + index;
}

struct packed batch_pack(struct run *run, struct job **jobs, size_t count, const char *param,
                         size_t index)
{
    uint64_t row_bytes = column_row_bytes(&nth_input(jobs[0], param, index)->info);
    uint32_t *starts = run_host_alloc(run, count + 1, sizeof *starts);
    if (!starts)
        return (struct packed){0};
    for (size_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + (uint32_t)nth_input(jobs[i], param, index)->info.rows;

    char *elements = run_host_alloc(run, starts[count], row_bytes);
    for (size_t i = 0; i < count; i++) {
        uint32_t rows = starts[i + 1] - starts[i];
        const void *source = input_rows(run, nth_input(jobs[i], param, index), 0, rows);
        if (source)
            memcpy(elements + starts[i] * row_bytes, source, rows * row_bytes);
    }
    return (struct packed){
        .elements = run_upload(run, elements, starts[count] * row_bytes),
        .offsets = run_upload(run, starts, (count + 1) * sizeof *starts),
        .starts = starts,
        .rows = starts[count],
    };
}
