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

static struct survey_launch prepare(struct run *run, const struct column_info *info)
{
    size_t group_size = run->gpu_shape ? GROUP_SIZE : 1;
    uint64_t even = divide_up(info->rows, (uint64_t)run->info->units * GROUPS_PER_UNIT);
    uint64_t stretch = MIN(round_up(even, SHORTEST_STRETCH), LONGEST_STRETCH);
    return (struct survey_launch){
        .program = run_program(run, "survey.cl",
                               "#define ELEMENT %s\n#define IS_FLOAT %d\n#define GROUP_SIZE %zu\n",
                               dtype_opencl_name(info->dtype), dtype_is_float(info->dtype),
                               group_size),
        .group_size = group_size,
        .stretch = stretch,
        .groups = divide_up(info->rows, stretch),
    };
}

static bool is_lower(enum dtype dtype, union scalar a, union scalar b)
{
    if (dtype_is_float(dtype))
        return a.f < b.f;
    return dtype_is_signed(dtype) ? a.i < b.i : a.u < b.u;
}

static void summarise(struct column_info *info, const struct survey *surveys, uint64_t count)
{
    info->min = dtype_highest(info->dtype);
    info->max = dtype_lowest(info->dtype);
    info->missing = 0;
    info->sorted = true;
    for (const struct survey *survey = surveys; survey < surveys + count; survey++) {
        union scalar min = {.u = survey->min}, max = {.u = survey->max};
        if (is_lower(info->dtype, min, info->min))
            info->min = min;
        if (is_lower(info->dtype, info->max, max))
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
    struct survey_launch launch = prepare(run, info);
    struct survey *surveys = run_host_alloc(run, launch.groups, sizeof *surveys);
    struct buffer *found = run_alloc(run, launch.groups * sizeof *surveys);
    run_launch(run, launch.program, "survey_rows", launch.groups, launch.group_size,
               arg_buffer(column->buffer), arg_u64(info->rows), arg_u32(launch.stretch),
               arg_scalar(dtype_lowest(info->dtype)), arg_scalar(dtype_highest(info->dtype)),
               arg_buffer(found));
    if (run_read(run, found, 0, launch.groups * sizeof *surveys, surveys))
        summarise(info, surveys, launch.groups);
    run_release(run, found);
    return run_ok(run);
}

bool survey_words(struct run *run, struct device_column *column, struct dictionary *words)
{
    struct survey_launch launch = prepare(run, &column->info);
    uint32_t before = column->words->count;
    uint32_t *codes = run_host_alloc(run, before, sizeof *codes);
    uint64_t bytes = before * sizeof *codes;
    struct buffer *by_word = run_alloc(run, bytes);
    struct argument arguments[] = {arg_buffer(column->buffer), arg_u64(column->info.rows),
                                   arg_u32(launch.stretch), arg_buffer(by_word)};
    run_fill(run, by_word, 0, bytes, 0);
    run_launch_with(run, launch.program, "mark_words", launch.groups, launch.group_size, arguments,
                    COUNT_OF(arguments));
    if (run_read(run, by_word, 0, bytes, codes))
        dictionary_select(column->words, codes, words, &run->error);
    if (run_ok(run) && words->count < before) {
        run_write(run, by_word, 0, bytes, codes);
        run_launch_with(run, launch.program, "renumber_words", launch.groups, launch.group_size,
                        arguments, COUNT_OF(arguments));
    }
    run_release(run, by_word);
    if (!run_ok(run))
        return false;

    column->words = words;
    column->info.words = words->count;
    column->info.word_bytes = words->starts[words->count];
    column->info.spelling = dictionary_spelling(words, NULL, words->count);
    return true;
}
