/* Brings an input's rows to the device, or to the host. Declared in input.h. */
#include "column/series.h"
#include "device/transfer.h"
#include "engine/intermediate.h"
#include "engine/random.h"
#include "engine/survey.h"

/* The buffers that an input can become, which travel and stay on the device in the same ways. */
struct layer {
    bool is_present;               /* it tells which rows are; otherwise it has their values, */
    struct input_decoder *decoder; /* as they are stored unless there is one of these */
};

static uint64_t row_bytes_of(const struct input *input, struct layer layer)
{
    if (layer.decoder)
        return layer.decoder->row_bytes;
    return layer.is_present ? 1 : column_row_bytes(&input->info);
}

static uint64_t key_of(uint64_t array, struct layer layer)
{
    if (layer.decoder)
        return resident_decoded_key(array, layer.decoder->variety);
    return layer.is_present ? resident_present_key(array) : array;
}

static struct buffer *parked(const struct input *input, struct layer layer)
{
    if (layer.decoder)
        return NULL;
    return layer.is_present && input->intermediate ? intermediate_present(input->intermediate)
                                                   : input_parked_buffer(input);
}

struct column_stretch {
    const struct column *column;
    uint64_t start;
};

static bool read_values(void *context, uint64_t offset, size_t bytes, void *piece,
                        struct error *error)
{
    const struct column_stretch *stretch = context;
    return column_read(stretch->column, stretch->start + offset, bytes, piece, error);
}

static bool read_present(void *context, uint64_t offset, size_t bytes, void *piece,
                         struct error *error)
{
    const struct column_stretch *stretch = context;
    uint64_t first = stretch->start + offset;
    const uint8_t *validity = column_validity(stretch->column, first, bytes, error);
    for (size_t i = 0; validity && i < bytes; i++)
        ((uint8_t *)piece)[i] = validity_has(validity, first + i);
    return validity != NULL;
}

static void send_stored_rows(struct run *run, struct input *input, struct layer layer,
                             uint64_t first, uint64_t count, struct buffer *buffer, uint64_t place)
{
    transfer_source *read = layer.is_present ? read_present : read_values;
    uint64_t size = row_bytes_of(input, layer), bytes = count * size;
    uint64_t slice = run->info->is_gpu ? GIB : 32 * MIB;
    for (uint64_t done = 0; done < bytes && run_ok(run); done += slice) {
        struct column_stretch stretch = {input_host_column(input), first * size + done};
        if (done > 0)
            run_checkpoint(run, 0);
        char rows[COLUMN_SMALL_BYTES];
        if (bytes > sizeof rows)
            transfer_send(run, buffer, place * size + done, MIN(slice, bytes - done), read,
                          &stretch);
        else if (read(&stretch, 0, bytes, rows, &run->error))
            run_write(run, buffer, place * size, bytes, rows);
    }
}

/* Sends some rows from the host, to a place in a buffer. */
static void send_rows(struct run *run, struct input *input, struct layer layer, uint64_t first,
                      uint64_t count, struct buffer *buffer, uint64_t place)
{
    if (layer.decoder)
        layer.decoder->send(layer.decoder, first, count, buffer, place);
    else
        send_stored_rows(run, input, layer, first, count, buffer, place);
    if (run->error.code == ERROR_DAMAGED_ARRAY)
        error_name_field(&run->error, input->field);
}

/* A new buffer of some rows. */
static struct buffer *fetch_rows(struct run *run, struct input *input, struct layer layer,
                                 uint64_t first, uint64_t count)
{
    if (input->origin == INPUT_RANDOM && !layer.decoder)
        return random_generate(run, input, first, count);

    uint64_t row_bytes = row_bytes_of(input, layer), bytes = count * row_bytes;
    struct buffer *buffer = run_alloc(run, bytes);
    if (!buffer)
        return NULL;
    if (parked(input, layer))
        run_copy(run, buffer, 0, parked(input, layer), first * row_bytes, bytes);
    else
        send_rows(run, input, layer, first, count, buffer, 0);
    return run_ok(run) ? buffer : NULL;
}

static struct resident_note note_of(const struct column_info *info, struct layer layer)
{
    return (struct resident_note){.rows = info->rows,
                                  .words = layer.is_present || layer.decoder ? 0 : info->words,
                                  .dtype = info->dtype,
                                  .time_digits = info->time_digits};
}

static bool holds_type(const struct resident_note *note, const struct column_info *info)
{
    return note->dtype == info->dtype && note->time_digits == info->time_digits;
}

/* Copies the rows that a resident buffer shares with a column, and returns how many. */
static uint64_t copy_shared_rows(struct run *run, struct input *input, struct layer layer,
                                 struct buffer *old, struct buffer *buffer)
{
    const struct column_info *info = &input->info;
    struct resident_note note = *resident_note(old);
    bool has_new_words = note.words != note_of(info, layer).words;
    if (!holds_type(&note, info) ||
        (has_new_words && (note.words == 0 || note.words > info->words)))
        return 0;
    struct device_column shared = {.info = *info, .buffer = buffer};
    shared.info.rows = MIN(note.rows, info->rows);

    run_pause_clock(run);
    double compute = run->timings.compute;
    run_copy(run, buffer, 0, old, 0, shared.info.rows * row_bytes_of(input, layer));
    uint32_t *codes = has_new_words ? run_host_alloc(run, info->words, sizeof *codes) : NULL;
    if (codes && series_codes_since(input_host_column(input), note.rows, codes, &run->error))
        survey_renumber(run, &shared, codes, note.words);
    run_count_as_upload(run, compute);
    return shared.info.rows;
}

/*
 * A series keeps one buffer under its number, with some room to grow, so that only its new rows
 * travel. That room is too little to matter to the slicer, which does not know of it.
 */
static struct buffer *fetch_resident(struct run *run, struct input *input, struct layer layer,
                                     uint64_t key)
{
    const struct column_info *info = &input->info;
    uint64_t bytes = info->rows * row_bytes_of(input, layer);
    uint64_t left = run_memory_left(run), slack = left / 4096;
    struct buffer *old = resident_find(run, key);
    struct resident_note *note = old ? resident_note(old) : NULL, wanted = note_of(info, layer);
    if (old && note->rows == 0)
        return old;

    /* Its dictionaries only grow, so two of one size are the same. */
    if (old && holds_type(note, info) && note->words == wanted.words &&
        bytes <= resident_capacity(old) &&
        resident_capacity(old) <= round_up(bytes, 128) + 2 * slack) {
        uint64_t held = note->rows;
        if (held < info->rows)
            send_rows(run, input, layer, held, info->rows - held, old, held);
        if (run_ok(run))
            note->rows = MAX(note->rows, info->rows);
        return old;
    }

    bool is_longest = !old || note->rows <= info->rows;
    if (old && bytes > run_memory_left(run) / 2) {
        run_release(run, old);
        old = NULL;
    }
    bool may_grow = info->series && bytes + slack <= MIN(left, run->info->largest_buffer);
    struct buffer *buffer = run_alloc(run, bytes + (may_grow ? MIN(slack, bytes / 4) : 0));
    uint64_t shared = old ? copy_shared_rows(run, input, layer, old, buffer) : 0;
    run_release(run, old);
    send_rows(run, input, layer, shared, info->rows - shared, buffer, shared);
    if (is_longest)
        resident_keep(run, buffer, key, wanted);
    return buffer;
}

static struct buffer *fetch(struct run *run, struct input *input, struct layer layer,
                            uint64_t first, uint64_t count)
{
    if (count < input->info.rows)
        return fetch_rows(run, input, layer, first, count);
    if (parked(input, layer))
        return run_hold(run, parked(input, layer));
    const struct column_info *stored = &input_host_column(input)->info;
    uint64_t key = stored->series ? stored->series : stored->file;
    if (!key)
        return fetch_rows(run, input, layer, 0, count);
    return fetch_resident(run, input, layer, key_of(key, layer));
}

struct device_column input_load(struct run *run, struct input *input, uint64_t first,
                                uint64_t count)
{
    struct device_column column = {.name = input_name(input), .info = input->info};
    column.info.rows = count;
    if (column.info.dtype == DTYPE_TEXT)
        column.words = input_dictionary(run, input);
    column.buffer = fetch(run, input, (struct layer){0}, first, count);
    if (column_has_validity(&input->info))
        column.present = fetch(run, input, (struct layer){.is_present = true}, first, count);
    return column;
}

struct buffer *input_decode(struct run *run, struct input *input, struct input_decoder *decoder,
                            uint64_t first, uint64_t count)
{
    return fetch(run, input, (struct layer){.decoder = decoder}, first, count);
}

struct device_table inputs_load(struct run *run, struct input *const *inputs, size_t input_count,
                                uint64_t first, uint64_t count)
{
    struct device_table table = {0};
    for (size_t i = 0; i < input_count; i++) {
        size_t twin = 0;
        while (inputs[twin] != inputs[i])
            twin++;
        struct device_column column = {.info.rows = count};
        if (twin < i) {
            column = column_hold(run, &table.columns[twin]);
        } else if (inputs[i]) {
            column = input_load(run, inputs[i], first, count);
        }
        table_add(&table, column);
    }
    return table;
}

static void generate_rows(struct run *run, struct input *input, uint64_t first, uint64_t count,
                          char *rows)
{
    uint64_t size = column_row_bytes(&input->info);
    uint64_t step = MAX(MIN(run_memory_left(run) / 2, run->info->largest_buffer) / size, 1);
    for (uint64_t done = 0; done < count && run_ok(run); done += step) {
        uint64_t part = MIN(step, count - done);
        struct buffer *buffer = random_generate(run, input, first + done, part);
        run_read(run, buffer, 0, part * size, rows + done * size);
        run_release(run, buffer);
    }
}

const void *input_rows(struct run *run, struct input *input, uint64_t first, uint64_t count)
{
    uint64_t row_bytes = column_row_bytes(&input->info), bytes = count * row_bytes;
    /* A file's pages can be dropped and read again, where a large copy would stay. */
    if (input_parked_buffer(input) && bytes > COLUMN_SMALL_BYTES)
        intermediate_spill(run, input->intermediate);
    if (!run_ok(run))
        return NULL;
    if (column_is_open(input_host_column(input)))
        return column_rows(input_host_column(input), first, count, &run->error);

    void *rows = run_host_alloc(run, count, row_bytes);
    if (input_parked_buffer(input))
        run_read(run, input_parked_buffer(input), first * row_bytes, bytes, rows);
    else
        generate_rows(run, input, first, count, rows);
    return run_ok(run) ? rows : NULL;
}

const struct dictionary *input_dictionary(struct run *run, struct input *input)
{
    if (!run_ok(run))
        return NULL;
    if (input->intermediate && intermediate_words(input->intermediate))
        return intermediate_words(input->intermediate);
    if (input->words.starts)
        return &input->words;
    struct dictionary words;
    if (!column_dictionary(input_host_column(input), &words, &run->error))
        return NULL;
    input->words = words;
    return &input->words;
}
