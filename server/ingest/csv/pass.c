#include "ingest/csv/pass.h"

#include <stdlib.h>

#include "base/conveyor.h"
#include "ingest/csv/block.h"
#include "ingest/csv/cut.h"
#include "ingest/text.h"

enum {
    CELLS_AT_ONCE = 1 << 17,
    COLUMNS_AT_ONCE = 960, /* on all threads, as each part of a block has a cost of its own */
};

static struct csv_block new_block(const struct csv_pass *pass)
{
    return (struct csv_block){
        .columns = pass->columns, .count = layout_columns(pass->layout), .tallies = pass->tallies};
}

static bool is_cut_short(const struct csv_pass *pass)
{
    return !pass->tallies && conversion_find_misfit(pass->columns, layout_columns(pass->layout));
}

static bool keep_block(struct csv_pass *pass, struct csv_block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        struct csv_column *column = &pass->columns[i];
        const struct block_part *part = &block->parts[i];
        memcpy(&column->tally, &part->tally, sizeof column->tally);
        if (part->misfit.line) {
            column->misfit = part->misfit;
            conversion_drop_writer(column);
        }
        if (!block_write(block, i, pass->import->error))
            return false;
    }
    return true;
}

/* The stretch starts at the pass's position, though its text may be a copy. */
static bool read_in_order(struct csv_pass *pass, const struct text_stretch *stretch)
{
    struct csv_block block = new_block(pass);
    struct csv_walk walk;
    walk_open(&walk, stretch, pass->import->error);
    bool ok = true;
    for (bool ended = false; ok && !ended && !is_cut_short(pass);) {
        ok = block_begin(&block, pass->import->error);
        if (ok)
            ok = block_read(&block, &walk, CELLS_AT_ONCE, &ended);
        if (ok)
            ok = keep_block(pass, &block);
    }
    struct text_position end = delimited_position(&walk.reader);
    pass->position.offset += end.offset - stretch->from.offset;
    pass->position.line = end.line;
    walk_close(&walk);
    walk_add_notes(&pass->notes, &walk.notes, 0);
    block_free(&block);
    return ok;
}

bool pass_read_some(struct csv_pass *pass, uint64_t bytes)
{
    uint64_t until = bytes == UINT64_MAX ? bytes : pass->position.offset + bytes;
    return read_in_order(pass, &(struct text_stretch){.text = &pass->import->text,
                                                      .layout = pass->layout,
                                                      .from = pass->position,
                                                      .until = until});
}

/* A block that is read ahead. Its lines are counted from 1. */
struct early_block {
    struct text_cut cut;
    struct csv_block block;
    bool is_whole; /* sound text, whose last row ends where the cut does */
    uint64_t lines;
    struct walk_notes notes;
};

struct read_ahead {
    struct csv_pass *pass;
    bool checks_text;
    size_t lanes;
    struct conveyor *conveyor;
    struct early_block slots[CONVEYOR_MAX_SLOTS];

    uint64_t next_cut;
    size_t cut_bytes; /* grows, since the first blocks are the likeliest to be read twice */
    bool has_more;
};

static struct text_stretch stretch_of(const struct csv_pass *pass, const struct text_cut *cut,
                                      uint64_t line)
{
    return (struct text_stretch){.text = &cut->copy,
                                 .layout = pass->layout,
                                 .from = {.offset = cut->start, .line = line},
                                 .until = UINT64_MAX};
}

/* Any error is met again, with its true line, when the rows are read in order. */
static void read_early(void *context, size_t slot)
{
    struct read_ahead *ahead = context;
    struct early_block *early = &ahead->slots[slot];
    const struct text_cut *cut = &early->cut;
    early->is_whole = false;
    if (cut->length == 0)
        return;
    if (ahead->checks_text && !encoding_is_sound(cut->copy.tail.data + cut->start, cut->length))
        return;
    struct text_stretch stretch = stretch_of(ahead->pass, cut, 1);
    struct csv_walk walk;
    struct error ignored;
    bool ended;
    walk_open(&walk, &stretch, &ignored);
    early->is_whole = block_read(&early->block, &walk, SIZE_MAX, &ended);
    early->lines = walk.reader.line - 1;
    walk_close(&walk);
    early->notes = walk.notes;
}

static bool write_lane(void *context, size_t slot, size_t lane, struct error *error)
{
    struct read_ahead *ahead = context;
    struct csv_block *block = &ahead->slots[slot].block;
    for (size_t i = lane; i < block->count; i += ahead->lanes) {
        if (!block_write(block, i, error))
            return false;
    }
    return true;
}

static bool load(struct read_ahead *ahead, struct early_block *early)
{
    struct csv_pass *pass = ahead->pass;
    struct text_cut *cut = &early->cut;
    if (!cut_take(cut, pass->import, pass->layout->quotes, ahead->next_cut, ahead->cut_bytes))
        return false;
    ahead->next_cut += cut->length;
    ahead->cut_bytes = MIN(2 * ahead->cut_bytes, cut_usual_bytes());
    ahead->has_more = cut->length > 0 && !cut->is_last;
    if (cut->length == 0 && cut->is_last)
        return true;
    if (!block_begin(&early->block, pass->import->error))
        return false;
    for (size_t i = 0; i < early->block.count; i++)
        tally_clear_counts(&early->block.parts[i].tally);
    conveyor_load(ahead->conveyor);
    return true;
}

static bool may_accept(const struct csv_pass *pass, const struct early_block *early)
{
    if (!early->is_whole)
        return false;
    for (size_t i = 0; i < early->block.count; i++) {
        const struct block_part *part = &early->block.parts[i];
        if (part->misfit.line)
            return false;
        if (pass->tallies && !tally_may_absorb(&pass->columns[i].tally, &part->tally))
            return false;
    }
    return true;
}

static void accept(struct read_ahead *ahead, const struct early_block *early)
{
    struct csv_pass *pass = ahead->pass;
    for (size_t i = 0; pass->tallies && i < early->block.count; i++)
        tally_absorb(&pass->columns[i].tally, &early->block.parts[i].tally);
    walk_add_notes(&pass->notes, &early->notes, pass->position.line - 1);
    pass->position.offset += early->cut.length;
    pass->position.line += early->lines;
    conveyor_accept(ahead->conveyor);
}

static void start_cutting(struct read_ahead *ahead)
{
    ahead->next_cut = ahead->pass->position.offset;
    ahead->cut_bytes = divide_up(cut_usual_bytes(), 8);
    ahead->has_more = !is_cut_short(ahead->pass);
}

static bool read_again(struct read_ahead *ahead, const struct early_block *early)
{
    struct csv_pass *pass = ahead->pass;
    if (!conveyor_rewind(ahead->conveyor, pass->import->error))
        return false;
    if (early->is_whole) {
        struct text_stretch stretch = stretch_of(pass, &early->cut, pass->position.line);
        return read_in_order(pass, &stretch);
    }
    /* Nobody knows how far its last row goes. */
    if (!text_complete(pass->import, pass->position.offset))
        return false;
    ahead->checks_text = false;
    return pass_read_some(pass, cut_usual_bytes());
}

static bool run_conveyor(struct read_ahead *ahead)
{
    start_cutting(ahead);
    for (;;) {
        size_t slot;
        enum conveyor_turn turn =
            conveyor_wait(ahead->conveyor, ahead->has_more, &slot, ahead->pass->import->error);
        struct early_block *early = &ahead->slots[slot];
        if (turn == CONVEYOR_EMPTY || turn == CONVEYOR_FAILED)
            return turn == CONVEYOR_EMPTY;
        if (turn == CONVEYOR_LOAD) {
            if (!load(ahead, early))
                return false;
        } else if (may_accept(ahead->pass, early)) {
            accept(ahead, early);
        } else {
            if (!read_again(ahead, early))
                return false;
            start_cutting(ahead);
        }
    }
}

static bool read_ahead(struct csv_pass *pass)
{
    struct error *error = pass->import->error;
    struct read_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead)
        return error_memory(error);
    ahead->pass = pass;
    ahead->checks_text = pass->import->text_is_partial;
    ahead->lanes = MIN(layout_columns(pass->layout), CONVEYOR_MAX_LANES);
    for (size_t i = 0; i < CONVEYOR_MAX_SLOTS; i++)
        ahead->slots[i].block = new_block(pass);
    struct conveyor_plan plan = {
        .context = ahead,
        .lanes = ahead->lanes,
        .most_helpers = 1 + COLUMNS_AT_ONCE / layout_columns(pass->layout),
        .prepare = read_early,
        .consume = write_lane,
    };
    ahead->conveyor = conveyor_open(&plan, error);
    bool ok = ahead->conveyor && run_conveyor(ahead);
    conveyor_close(ahead->conveyor);
    for (size_t i = 0; i < CONVEYOR_MAX_SLOTS; i++) {
        block_free(&ahead->slots[i].block);
        spool_clear(&ahead->slots[i].cut.copy);
    }
    free(ahead);
    return ok;
}

bool pass_read_all(struct csv_pass *pass)
{
    struct import *import = pass->import;
    bool is_short = !import->text_is_partial && spool_size(&import->text) <= cut_usual_bytes();
    if (is_short || pass->layout->one_line)
        return text_complete(import, 0) && pass_read_some(pass, UINT64_MAX);
    return read_ahead(pass) && text_complete(import, pass->position.offset);
}
