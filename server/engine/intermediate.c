#include "engine/intermediate.h"

#include <stdlib.h>

#include "engine/survey.h"

struct piece {
    struct buffer *buffer;
    struct buffer *present; /* may be NULL */
    uint64_t rows;
};

static struct piece *pieces_of(const struct intermediate *self, size_t *count)
{
    *count = self->pieces.length / sizeof(struct piece);
    return (struct piece *)self->pieces.data;
}

static void drop_pieces(struct intermediate *self)
{
    size_t count;
    struct piece *pieces = pieces_of(self, &count);
    for (size_t i = 0; i < count; i++) {
        resident_unpark(pieces[i].buffer);
        if (pieces[i].present)
            resident_unpark(pieces[i].present);
    }
    bytes_free(&self->pieces);
}

static bool park_piece(struct run *run, struct intermediate *self, struct piece piece)
{
    bytes_append(&self->pieces, &piece, sizeof piece);
    if (!bytes_check(&self->pieces, &run->error))
        return false;
    resident_park(run, piece.buffer, &self->parking);
    if (piece.present)
        resident_park(run, piece.present, &self->parking);
    return true;
}

static bool close_scratch(struct run *run, struct intermediate *self)
{
    if (!sink_finish(&self->sink, &self->spilled, &run->error))
        return false;
    self->info = self->spilled.info;
    return !self->info.file ||
           column_open(&self->spilled, &self->info, self->folder, NULL, 0, &run->error);
}

bool intermediate_spill(struct run *run, struct intermediate *self)
{
    if (!run_ok(run) || self->sink.writer || self->spilled.image)
        return run_ok(run);
    self->sink.writer = column_writer_open_as(self->folder, &self->sink.type, &run->error);
    if (!self->sink.writer)
        return false;
    column_writer_skip_sync(self->sink.writer);

    size_t count;
    const struct piece *pieces = pieces_of(self, &count);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            run_checkpoint(run, 0);
        struct device_column piece = {
            .info.rows = pieces[i].rows, .buffer = pieces[i].buffer, .present = pieces[i].present};
        sink_take_column(run, &self->sink, &piece);
    }
    drop_pieces(self);
    return run_ok(run) && (!self->finished || close_scratch(run, self));
}

static bool vacate(struct parking *parking, struct run *run)
{
    return intermediate_spill(run, CONTAINER_OF(parking, struct intermediate, parking));
}

struct intermediate *intermediate_create(struct column_folder *folder,
                                         const struct column_info *type,
                                         const struct dictionary *words, struct error *error)
{
    struct intermediate *self = malloc(sizeof *self);
    if (!self) {
        error_memory(error);
        return NULL;
    }
    *self = (struct intermediate){
        .info = *type,
        .parking.vacate = vacate,
        .folder = folder,
        .sink = {.type = *type, .words = words},
    };
    return self;
}

bool intermediate_add_column(struct run *run, struct intermediate *self,
                             const struct device_column *column)
{
    uint64_t count = column->info.rows, bytes = count * dtype_size(self->info.dtype);
    struct buffer *own = self->sink.writer ? NULL : resident_claim(run, column->buffer, bytes);
    struct buffer *present =
        own && column->present ? resident_claim(run, column->present, count) : NULL;
    /* Making room for a copy may have spilled the pieces before it. */
    if (own && (present || !column->present) && !self->sink.writer)
        park_piece(run, self, (struct piece){own, present, count});
    else if (intermediate_spill(run, self))
        sink_take_column(run, &self->sink, column);
    run_release(run, own);
    run_release(run, present);
    self->info.rows += count;
    return run_ok(run);
}

bool intermediate_add_rows(struct run *run, struct intermediate *self, const void *rows,
                           uint64_t count)
{
    self->info.rows += count;
    return intermediate_spill(run, self) && sink_take_rows(run, &self->sink, rows, count);
}

/* Leaves one piece. All are held meanwhile, so that this fails rather than spill them. */
static bool join_pieces(struct run *run, struct intermediate *self)
{
    size_t count, size = dtype_size(self->info.dtype);
    const struct piece *pieces = pieces_of(self, &count);
    if (count == 1)
        return true;
    bool has_gaps = false;
    for (size_t i = 0; i < count; i++) {
        run_hold(run, pieces[i].buffer);
        run_hold(run, pieces[i].present);
        has_gaps |= pieces[i].present != NULL;
    }
    struct buffer *whole = run_alloc(run, self->info.rows * size);
    struct buffer *present = has_gaps ? run_alloc(run, self->info.rows) : NULL;
    for (uint64_t i = 0, row = 0; i < count; row += pieces[i++].rows) {
        run_copy(run, whole, row * size, pieces[i].buffer, 0, pieces[i].rows * size);
        if (pieces[i].present)
            run_copy(run, present, row, pieces[i].present, 0, pieces[i].rows);
        else if (has_gaps)
            run_fill(run, present, row, pieces[i].rows, 1);
        run_release(run, pieces[i].buffer);
        run_release(run, pieces[i].present);
    }
    if (run_ok(run)) {
        drop_pieces(self);
        park_piece(run, self, (struct piece){whole, present, self->info.rows});
    }
    run_release(run, whole);
    run_release(run, present);
    return run_ok(run);
}

static bool survey(struct run *run, struct intermediate *self)
{
    struct device_column column = {
        .info = self->info,
        .words = self->sink.words,
        .buffer = run_hold(run, intermediate_buffer(self)),
        .present = run_hold(run, intermediate_present(self)),
    };
    if (column.info.dtype == DTYPE_TEXT && survey_words(run, &column, &self->own_words))
        self->sink.words = &self->own_words;
    if (survey_numbers(run, &column))
        self->info = column.info;
    column_release(run, &column);
    return run_ok(run);
}

bool intermediate_finish(struct run *run, struct intermediate *self)
{
    if (run_ok(run) && self->pieces.length > 0) {
        if (join_pieces(run, self) && survey(run, self))
            return self->finished = true;
        run_forgive_shortage(run); /* then the host describes it, as it does a stored column */
    }
    if (!intermediate_spill(run, self))
        return false;
    self->finished = true;
    return close_scratch(run, self);
}

struct buffer *intermediate_buffer(const struct intermediate *self)
{
    size_t count;
    const struct piece *pieces = pieces_of(self, &count);
    return count > 0 ? pieces->buffer : NULL;
}

struct buffer *intermediate_present(const struct intermediate *self)
{
    size_t count;
    const struct piece *pieces = pieces_of(self, &count);
    return count > 0 ? pieces->present : NULL;
}

const struct dictionary *intermediate_words(const struct intermediate *self)
{
    return self->sink.words == &self->own_words ? &self->own_words : NULL;
}

void intermediate_free(struct intermediate *self, struct device *device)
{
    if (!self)
        return;
    drop_pieces(self);
    sink_free(&self->sink);
    resident_rename(device, self->info.file, 0);
    column_close(&self->spilled);
    column_remove_file(self->folder, self->info.file);
    dictionary_free(&self->own_words);
    free(self);
}
