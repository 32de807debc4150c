/* Rows are chosen in two steps: some kernel sets a bit for each, and list_marks lists the bits. */
#include "ops/selection.h"

#include "ops/lookback.h"
#include "ops/order.h"

static size_t group_size(const struct run *run)
{
    return run->gpu_shape ? 256 : 1;
}

static unsigned items(const struct run *run)
{
    return run->gpu_shape ? 4 : 4096;
}

static uint64_t groups_for(const struct run *run, uint64_t count)
{
    return divide_up(count, group_size(run) * items(run));
}

static struct program *program(struct run *run)
{
    return run_program(run, "selection.cl", "#define GROUP_SIZE %zu\n#define ITEMS %u\n",
                       group_size(run), items(run));
}

static struct buffer *allocate_marks(struct run *run, uint64_t rows)
{
    return run_alloc(run, divide_up(rows, 32) * sizeof(uint32_t));
}

/* Releases the marks. */
static struct selection list_marks(struct run *run, struct buffer *marks, uint64_t rows)
{
    uint64_t words = divide_up(rows, 32), tiles = groups_for(run, words);
    uint32_t count = 0;
    struct buffer *list = run_alloc(run, rows * sizeof(uint32_t));
    struct buffer *chain = run_alloc(run, lookback_chain_bytes(tiles, sizeof count));
    struct buffer *found = run_alloc(run, sizeof count);
    if (rows > 0) {
        lookback_launch(run, program(run), "list_marks", tiles, group_size(run), sizeof count,
                        arg_buffer(chain), arg_buffer(marks), arg_u32(words), arg_buffer(list),
                        arg_buffer(found));
        run_read(run, found, 0, sizeof count, &count);
    }
    run_release(run, found);
    run_release(run, chain);
    run_release(run, marks);
    return (struct selection){list, count};
}

struct selection selection_find_in(struct run *run, const struct filter_kernels *kernels,
                                   uint64_t count)
{
    unsigned share = run->gpu_shape ? 1 : 1024;
    struct buffer *marks = allocate_marks(run, count);
    filter_launch(run, kernels, "mark_rows", divide_up(count, 32 * share * kernels->group_size),
                  (struct argument[]){arg_u32(count), arg_u32(share), arg_buffer(marks)});
    return list_marks(run, marks, count);
}

struct selection selection_find(struct run *run, const struct filter *filter, uint64_t first,
                                uint64_t count)
{
    struct filter_kernels kernels = filter_kernels(run, filter);
    kernels.constants = expression_constants(run, &filter->expression, 1);
    bool whole = count == filter->rows;
    for (size_t i = 0; i < filter->count; i++) {
        struct input *input = filter->variables[i].input;
        if (expression_uses(filter->expression, i))
            kernels.columns[i] =
                whole ? input_buffer(run, input) : input_slice(run, input, first, count);
    }
    struct selection selection = selection_find_in(run, &kernels, count);
    for (size_t i = 0; i < filter->count && !whole; i++)
        run_release(run, kernels.columns[i]);
    run_release(run, kernels.constants);
    return selection;
}

struct selection selection_fitting(struct run *run, struct buffer *column, enum dtype from,
                                   enum dtype to, uint64_t count)
{
    struct buffer *marks = allocate_marks(run, count);
    run_launch(run, program(run), "mark_fitting", groups_for(run, divide_up(count, 32)),
               group_size(run), arg_buffer(column), arg_u32(element_type(from)),
               arg_u32(element_type(to)), arg_u64(count), arg_buffer(marks));
    return list_marks(run, marks, count);
}

struct buffer *selection_gather(struct run *run, struct buffer *column, enum dtype dtype,
                                struct buffer *rows, uint64_t count)
{
    struct buffer *gathered = run_alloc(run, count * dtype_size(dtype));
    run_launch(run, program(run), "gather", groups_for(run, count), group_size(run),
               arg_buffer(column), arg_u32(dtype_size(dtype)), arg_buffer(rows), arg_u64(count),
               arg_buffer(gathered));
    return gathered;
}

struct buffer *selection_widen(struct run *run, struct selection selection, uint64_t first)
{
    struct buffer *wide = run_alloc(run, selection.count * sizeof(int64_t));
    run_launch(run, program(run), "widen_rows", groups_for(run, selection.count), group_size(run),
               arg_buffer(selection.rows), arg_u64(selection.count), arg_u64(first),
               arg_buffer(wide));
    return wide;
}

struct buffer *selection_convert(struct run *run, struct buffer *column, enum dtype from,
                                 enum dtype to, uint64_t count)
{
    struct buffer *converted = run_alloc(run, count * dtype_size(to));
    run_launch(run, program(run), "convert", groups_for(run, count), group_size(run),
               arg_buffer(column), arg_u32(element_type(from)), arg_u32(element_type(to)),
               arg_u64(count), arg_buffer(converted));
    return converted;
}
