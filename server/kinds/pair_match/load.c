/*
 * Numbers that already lie as words are used where they are, and other numbers are padded on the
 * device. Hex text is decoded on the host, a stretch at a time.
 */
#include <stdlib.h>

#include "kinds/pair_match/launch.h"

#define STRETCH_BYTES (32 * MIB)

struct device_column load_alloc(struct run *run, const struct match *match, uint32_t count)
{
    struct column_info words = {.dtype = DTYPE_UINT32, .width = match->words, .max.u = UINT32_MAX};
    return column_alloc_like(run, &(struct device_column){.info = words}, count);
}

static struct device_column decode(struct run *run, const struct match *match,
                                   struct host_codes text, uint32_t first, uint32_t count)
{
    struct device_column codes = load_alloc(run, match, count);
    uint64_t bytes = code_bytes(match), stretch = MIN(count, STRETCH_BYTES / bytes);
    uint32_t *words = calloc(stretch, bytes);
    if (!words && run_ok(run))
        error_memory(&run->error);
    for (uint64_t done = 0; done < count && run_ok(run); done += stretch) {
        uint32_t rows = MIN(stretch, count - done);
        codes_write(run, match, text, first + done, rows, words);
        run_write(run, codes.buffer, done * bytes, rows * bytes, words);
    }
    free(words);
    return codes;
}

struct device_column load_codes(const struct match_block *block, enum match_side side,
                                uint32_t first, uint32_t count)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    struct input *input = side == SIDE_ROWS ? match->rows : match->columns;
    if (input->info.dtype == DTYPE_TEXT)
        return decode(run, match, block->search->texts[side], first, count);

    struct device_column given = input_load(run, input, first, count);
    if (match->bits == 32 * match->words)
        return given;
    struct device_column padded = load_alloc(run, match, count);
    launch_rows(block, ((struct row_launch){"pad_codes", .end = count}), arg_buffer(given.buffer),
                arg_u32(match->bits / 8), arg_buffer(padded.buffer));
    column_release(run, &given);
    run_pause_clock(run); /* the other side's upload may follow */
    return padded;
}
