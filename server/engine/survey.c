#include "engine/survey.h"

#include "shared/survey.h"

enum {
    GROUP_SIZE = 256,
    GROUPS_PER_UNIT = 16,
    SHORTEST_STRETCH = 1 << 14,
    LONGEST_STRETCH = 1 << 30
};

struct survey_launch {
    struct program *program;
    size_t group_size;
    uint64_t stretch, groups;
};

static struct survey_launch prepare(struct run *run, const struct device_column *column)
{
    const struct column_info *info = &column->info;
    size_t group_size = run->gpu_shape ? GROUP_SIZE : 1;
    uint64_t even = divide_up(info->rows, (uint64_t)run->info->units * GROUPS_PER_UNIT);
    uint64_t stretch = MIN(round_up(even, SHORTEST_STRETCH), LONGEST_STRETCH);
    return (struct survey_launch){
        .program = run_program(run, "survey.cl",
                               "#define ELEMENT %s\n#define IS_FLOAT %d\n#define GROUP_SIZE %zu\n"
                               "#define HAS_PRESENT %d\n",
                               dtype_opencl_name(info->dtype), dtype_is_float(info->dtype),
                               group_size, column->present != NULL),
        .group_size = group_size,
        .stretch = stretch,
        .groups = divide_up(info->rows, stretch),
    };
}

static void summarise(struct column_info *info, const struct survey *surveys, uint64_t count)
{
    info->min = dtype_highest(info->dtype);
    info->max = dtype_lowest(info->dtype);
    info->missing = 0;
    info->sorted = true;
    for (const struct survey *survey = surveys; survey < surveys + count; survey++) {
        union scalar min = {.u = survey->min}, max = {.u = survey->max};
        if (dtype_is_lower(info->dtype, min, info->min))
            info->min = min;
        if (dtype_is_lower(info->dtype, info->max, max))
            info->max = max;
        info->missing += survey->missing;
        info->sorted &= !survey->descents;
    }
    if (info->missing == info->rows)
        info->min = info->max = (union scalar){0};
}

bool survey_numbers(struct run *run, struct device_column *column)
{
    struct column_info *info = &column->info;
    struct survey_launch launch = prepare(run, column);
    struct survey *surveys = run_host_alloc(run, launch.groups, sizeof *surveys);
    struct buffer *found = run_alloc(run, launch.groups * sizeof *surveys);
    run_launch(run, launch.program, "survey_rows", launch.groups, launch.group_size,
               arg_buffer(column->buffer), arg_buffer(column->present), arg_u64(info->rows),
               arg_u32(launch.stretch), arg_scalar(dtype_lowest(info->dtype)),
               arg_scalar(dtype_highest(info->dtype)), arg_buffer(found));
    if (run_read(run, found, 0, launch.groups * sizeof *surveys, surveys))
        summarise(info, surveys, launch.groups);
    run_release(run, found);
    return run_ok(run);
}

bool survey_renumber(struct run *run, const struct device_column *column, const uint32_t *codes,
                     uint32_t count)
{
    struct survey_launch launch = prepare(run, column);
    struct buffer *by_word = run_upload(run, codes, count * sizeof *codes);
    run_launch(run, launch.program, "renumber_words", launch.groups, launch.group_size,
               arg_buffer(column->buffer), arg_buffer(column->present), arg_u64(column->info.rows),
               arg_u32(launch.stretch), arg_buffer(by_word));
    run_release(run, by_word);
    return run_ok(run);
}

bool survey_words(struct run *run, struct device_column *column, struct dictionary *words)
{
    struct survey_launch launch = prepare(run, column);
    uint32_t before = column->words->count;
    uint32_t *codes = run_host_alloc(run, before, sizeof *codes);
    uint64_t bytes = before * sizeof *codes;
    struct buffer *by_word = run_alloc(run, bytes);
    run_fill(run, by_word, 0, bytes, 0);
    run_launch(run, launch.program, "mark_words", launch.groups, launch.group_size,
               arg_buffer(column->buffer), arg_buffer(column->present), arg_u64(column->info.rows),
               arg_u32(launch.stretch), arg_buffer(by_word));
    if (run_read(run, by_word, 0, bytes, codes))
        dictionary_select(column->words, codes, words, &run->error);
    run_release(run, by_word);
    if (run_ok(run) && (words->count < before || column->present))
        survey_renumber(run, column, codes, before);
    if (!run_ok(run))
        return false;

    column->words = words;
    column->info.words = words->count;
    column->info.word_bytes = words->starts[words->count];
    column->info.spelling = dictionary_spelling(words, NULL, words->count);
    return true;
}
