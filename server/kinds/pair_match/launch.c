#include "kinds/pair_match/launch.h"

#include <string.h>

enum {
    GPU_GROUP_SIZE = 128,
    CPU_ITEM_WORDS = 1 << 13,
    MAX_ARGUMENTS = 16
};

size_t launch_group_size(const struct run *run)
{
    return run->gpu_shape ? GPU_GROUP_SIZE : 1;
}

/* On a GPU, four warps each hold as many bands of 16 rows as their registers allow. */
uint32_t launch_tile_rows(const struct run *run, const struct match *match)
{
    if (!run->gpu_shape)
        return 32;
    uint32_t bands = run->info->ptx_arch >= 80 ? 8 : 2;
    uint32_t band_words = run->info->ptx_arch >= 80 ? 128 : 16;
    while (bands > 1 && bands * match->words > band_words)
        bands /= 2;
    return 4 * 16 * bands;
}

struct program *launch_program(struct run *run, const struct match *match)
{
    unsigned local_bits = MIN(run->gpu_shape ? 11 : 16, bit_length(run->info->local_memory / 16));
    return run_program(run, "pair_match.cl",
                       "#define WORDS %u\n#define GROUP_SIZE %zu\n#define TILE_ROWS %u\n"
                       "#define LOCAL_BITS %u\n#define TANIMOTO %d",
                       match->words, launch_group_size(run), launch_tile_rows(run, match),
                       local_bits, match->is_tanimoto);
}

void launch_ask(struct match_block *block, struct match_query query)
{
    block->asked = query;
    block->query = run_upload(block->search->run, &query, sizeof query);
}

struct buffer *launch_zeros(struct run *run, uint64_t bytes)
{
    struct buffer *buffer = run_alloc(run, bytes);
    run_fill(run, buffer, 0, bytes, 0);
    return buffer;
}

bool launch_rows_with(const struct match_block *block, struct row_launch rows,
                      const struct argument *arguments, size_t count)
{
    struct run *run = block->search->run;
    uint32_t cost = rows.cost ? rows.cost : block->search->match->words;
    uint32_t usual = run->gpu_shape ? 1 : divide_up(CPU_ITEM_WORDS, cost);
    uint32_t span = launch_group_size(run) * (rows.item_rows ? rows.item_rows : usual);
    uint64_t slice = round_up(divide_up((uint64_t)run->info->units << 22, cost), span);
    struct argument all[MAX_ARGUMENTS];
    memcpy(all + 3, arguments, count * sizeof *arguments);
    for (uint64_t first = rows.first; first < rows.end; first += slice) {
        uint64_t end = MIN(first + slice, rows.end);
        if (first > rows.first && !run_checkpoint(run, block->done))
            return false;
        all[0] = arg_u32(first);
        all[1] = arg_u32(end);
        all[2] = arg_u32(span);
        run_launch_with(run, block->search->program, rows.kernel, divide_up(end - first, span),
                        launch_group_size(run), all, 3 + count);
    }
    return run_ok(run);
}
