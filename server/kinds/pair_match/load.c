/*
 * Numbers that already lie as words are used where they are, and plain narrower ones are padded on
 * the device. All else is decoded on the host, and a stored array stays on the device as words.
 */
#include <stdlib.h>

#include "kinds/pair_match/launch.h"

#define STRETCH_BYTES (32 * MIB)

struct code_decoder {
    struct input_decoder decoder;
    struct run *run;
    const struct match *match;
    const struct codes *codes;
};

static struct column_info words_info(const struct match *match, uint32_t count)
{
    return (struct column_info){
        .dtype = DTYPE_UINT32, .rows = count, .width = match->words, .max.u = UINT32_MAX};
}

struct device_column load_alloc(struct run *run, const struct match *match, uint32_t count)
{
    return column_alloc_like(run, &(struct device_column){.info = words_info(match, 0)}, count);
}

static void send_codes(struct input_decoder *decoder, uint64_t first, uint64_t count,
                       struct buffer *buffer, uint64_t place)
{
    const struct code_decoder *own = CONTAINER_OF(decoder, struct code_decoder, decoder);
    struct run *run = own->run;
    uint64_t bytes = decoder->row_bytes, stretch = STRETCH_BYTES / bytes;
    run_pause_clock(run);
    for (uint64_t done = 0; done < count && run_ok(run); done += stretch) {
        uint32_t rows = MIN(stretch, count - done);
        void *words = calloc(rows, bytes);
        if (!words)
            error_memory(&run->error);
        codes_write(run, own->match, own->codes, first + done, rows, words);
        run_write(run, buffer, (place + done) * bytes, rows * bytes, words);
        free(words);
        if (done + rows < count)
            run_checkpoint(run, 0);
    }
}

static struct device_column decode(struct run *run, const struct match *match,
                                   const struct codes *codes, uint32_t first, uint32_t count)
{
    struct code_decoder own = {
        .decoder = {codes_variety(codes), code_bytes(match), send_codes},
        .run = run,
        .match = match,
        .codes = codes,
    };
    if (codes_are_one_row(codes)) {
        struct device_column one = load_alloc(run, match, 1);
        send_codes(&own.decoder, 0, 1, one.buffer, 0);
        return one;
    }
    return (struct device_column){.info = words_info(match, count),
                                  .buffer =
                                      input_decode(run, codes->input, &own.decoder, first, count)};
}

struct device_column load_codes(const struct match_block *block, const struct codes *codes,
                                uint32_t first, uint32_t count)
{
    struct run *run = block->search->run;
    const struct match *match = block->search->match;
    bool is_whole_words = codes->bits == 32 * match->words;
    if (codes->form != FORM_BYTES || codes_are_one_row(codes) ||
        (!is_whole_words && codes->elements > 1 && input_is_large_array(codes->input)))
        return decode(run, match, codes, first, count);

    struct device_column given = input_load(run, codes->input, first, count);
    if (is_whole_words)
        return given;
    struct device_column padded = load_alloc(run, match, count);
    launch_rows(block, ((struct row_launch){"pad_codes", .end = count}), arg_buffer(given.buffer),
                arg_u32(codes->bits / 8), arg_buffer(padded.buffer));
    column_release(run, &given);
    run_pause_clock(run); /* the other side's upload may follow */
    return padded;
}
