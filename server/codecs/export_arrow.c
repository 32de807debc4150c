/*
 * Parquet and Arrow IPC, which clerkd-arrow writes. A step sends it some rows, or takes some of the
 * file, whichever its socket allows, and never waits long for either. A client that reads slowly
 * stalls the program, and that stalls the rows, so neither side holds more than a batch.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "codecs/arrow_process.h"
#include "codecs/arrow_wire.h"
#include "codecs/export_column.h"

#define BATCH_BYTES (8 * MIB)
#define TAKEN_BYTES (256 * KIB)
#define TURN_MS 100 /* for which one piece may keep its thread waiting */

enum {
    MAX_WRITERS = 64, /* each is a process, with a row group in memory */
    IPC_ALIGNMENT = 8,
};

struct arrow_export {
    struct arrow_process process;
    struct bytes outgoing; /* to the program */
    size_t sent;
    bool has_sent_all;
    uint64_t taken; /* from it */
    char held_back;
    double turn_ms, silent_ms;
};

static atomic_uint writers;

static const char *format_name(const struct export_format *format)
{
    return format == &export_parquet ? "Parquet" : "Arrow";
}

static bool check(const struct export_request *request, struct error *error)
{
    if (request->count == 0)
        return export_refuse_table(request, "Parquet and Arrow need a column", error);
    for (size_t i = 1; i < request->count; i++) {
        if (request->columns[i].info.rows != request->columns[0].info.rows)
            return export_refuse_table(request, "Parquet and Arrow need columns of one length",
                                       error);
    }
    return arrow_process_check(format_name(request->format), error);
}

static bool check_parquet(const struct export_request *request, struct error *error)
{
    for (size_t i = 0; i < request->count; i++) {
        const struct column_info *info = &request->columns[i].info;
        if (info->dtype == DTYPE_TIMESTAMP && info->time_digits == 0 &&
            (info->min.i < INT64_MIN / 1000 || info->max.i > INT64_MAX / 1000))
            return error_invalid(error, "format",
                                 "%.200s has times too far from 1970 for Parquet's milliseconds; "
                                 "ask for arrow",
                                 request->names[i] ? request->names[i] : "the array");
    }
    return check(request, error);
}

static void put_fields(const struct export *export, struct bytes *out)
{
    struct arrow_table table = {.fields = (uint32_t) export->count};
    bytes_append(out, &table, sizeof table);
    for (size_t i = 0; i < export->count; i++) {
        const struct export_column *column = &export->columns[i];
        struct arrow_field field = {.type = column_type_of(&column->stored->info)};
        snprintf(field.name, sizeof field.name, "%s",
                 export->names[i] ? export->names[i] : "values");
        bytes_append(out, &field, sizeof field);
    }
}

static bool is_present(const struct export_column *column, uint64_t row)
{
    return !column->validity || validity_has(column->validity, column->row + row);
}

/* Of one of the next rows, which fit_batch has checked. Empty if it is missing. */
static const char *word_at(const struct export_column *column, uint64_t row, size_t *length)
{
    *length = 0;
    if (!is_present(column, row))
        return "";
    return dictionary_word(&column->text.words, ((const uint32_t *)column->window)[row], length);
}

/* Lowers `rows` to what the column's window holds, and to its share of a batch. */
static bool fit_batch(struct export_column *column, uint64_t share, uint64_t *rows,
                      struct error *error)
{
    const struct column_info *info = &column->stored->info;
    *rows = MIN(*rows, divide_up(share, column_row_bytes(info)));
    const void *window = export_column_peek_rows(column, rows, error);
    if (!window)
        return false;
    if (info->dtype != DTYPE_TEXT)
        return true;
    const uint32_t *codes = window;
    uint64_t row = 0;
    for (size_t bytes = 0, length; row < *rows && bytes < share; row++, bytes += length) {
        length = 0;
        if (is_present(column, row) && !word_reader_get(&column->text, codes[row], &length, error))
            return false;
        if (length > ARROW_MAX_TEXT_BYTES)
            return error_set(error, ERROR_TOO_LARGE, "a text is too long; ask for format=json");
    }
    *rows = row;
    return true;
}

static void put_words(const struct export_column *column, struct arrow_piece *piece,
                      struct bytes *out)
{
    uint64_t *total = &piece->sizes[ARROW_WORDS];
    size_t length;
    piece->sizes[ARROW_STARTS] = (piece->rows + 1) * sizeof *total;
    bytes_append(out, total, sizeof *total);
    for (uint64_t row = 0; row < piece->rows; row++) {
        word_at(column, row, &length);
        *total += length;
        bytes_append(out, total, sizeof *total);
    }
    for (uint64_t row = 0; row < piece->rows; row++) {
        const char *word = word_at(column, row, &length);
        bytes_append(out, word, length);
    }
}

static bool put_piece(struct export_column *column, uint64_t rows, struct bytes *out,
                      struct error *error)
{
    const struct column_info *info = &column->stored->info;
    struct arrow_piece piece = {.kind = ARROW_PIECE, .rows = rows};
    size_t start = out->length;
    bytes_append(out, &piece, sizeof piece);
    piece.sizes[ARROW_PRESENT] = column->validity ? rows : 0;
    for (uint64_t row = 0; row < piece.sizes[ARROW_PRESENT]; row++)
        bytes_putc(out, is_present(column, row));
    if (info->dtype == DTYPE_TEXT) {
        put_words(column, &piece, out);
    } else {
        piece.sizes[ARROW_ELEMENTS] = rows * column_row_bytes(info);
        bytes_append(out, column->window, piece.sizes[ARROW_ELEMENTS]);
    }
    if (!bytes_check(out, error))
        return false;
    memcpy(out->data + start, &piece, sizeof piece); /* now with its sizes */
    return export_column_take_rows(column, &rows, error) != NULL;
}

static bool put_batch(struct export *export, struct error *error)
{
    struct arrow_export *arrow = export->state;
    uint64_t rows = MIN(export->columns[0].end - export->columns[0].row, ARROW_PIECE_ROWS);
    if (rows == 0) {
        struct arrow_piece done = {.kind = ARROW_DONE};
        bytes_append(&arrow->outgoing, &done, sizeof done);
        arrow->has_sent_all = true;
        return bytes_check(&arrow->outgoing, error);
    }
    for (size_t i = 0; i < export->count; i++) {
        if (!fit_batch(&export->columns[i], BATCH_BYTES / export->count, &rows, error))
            return false;
    }
    for (size_t i = 0; i < export->count; i++) {
        if (!put_piece(&export->columns[i], rows, &arrow->outgoing, error))
            return false;
    }
    return true;
}

static bool start(struct export *export, struct error *error)
{
    struct arrow_export *arrow = export->state = calloc(1, sizeof *arrow);
    if (!arrow)
        return error_memory(error);
    if (++writers > MAX_WRITERS)
        return error_set(error, ERROR_OVERLOADED,
                         "%d downloads of Parquet and Arrow are under way; try again", MAX_WRITERS);
    put_fields(export, &arrow->outgoing);
    if (!put_batch(export, error))
        return false;
    return arrow_process_start(&arrow->process, format_name(export->format), -1, error);
}

static void close_export(struct export *export)
{
    struct arrow_export *arrow = export->state;
    if (!arrow)
        return;
    arrow_process_stop(&arrow->process);
    bytes_free(&arrow->outgoing);
    free(arrow);
    writers--;
}

static bool report_loss(const struct export *export, struct error *error)
{
    return error_set(error, ERROR_INTERNAL,
                     "clerkd-arrow ended before the %s file was whole; see the server's log",
                     format_name(export->format));
}

static bool send_rows(struct export *export, struct error *error)
{
    struct arrow_export *arrow = export->state;
    struct bytes *outgoing = &arrow->outgoing;
    ssize_t step = send(arrow->process.socket, outgoing->data + arrow->sent,
                        outgoing->length - arrow->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (step < 0)
        return errno == EAGAIN || report_loss(export, error);
    arrow->sent += (size_t)step;
    if (arrow->sent < outgoing->length)
        return true;
    bytes_resize(outgoing, arrow->sent = 0);
    return arrow->has_sent_all || put_batch(export, error);
}

/*
 * Arrow's readers take a stream that ends between two messages for a whole one. Messages end at
 * multiples of 8 bytes, so the byte before each of those waits until more has come.
 */
static bool take_file(struct export *export, struct bytes *out, struct error *error)
{
    struct arrow_export *arrow = export->state;
    char *room = bytes_reserve(out, 1 + TAKEN_BYTES);
    if (!room)
        return error_memory(error);
    size_t held = arrow->taken > 0 && arrow->taken % IPC_ALIGNMENT == 0;
    ssize_t step = recv(arrow->process.socket, room + held, TAKEN_BYTES, MSG_DONTWAIT);
    if (step < 0)
        return errno == EAGAIN || report_loss(export, error);
    /* The socket closes only as the program exits, when its status is settled. */
    export->finished = step == 0;
    if (export->finished && arrow_process_stop(&arrow->process) != 0)
        return report_loss(export, error);
    if (held)
        room[0] = arrow->held_back;
    size_t length = held + (size_t)step;
    arrow->taken += (uint64_t)step;
    if (!export->finished && arrow->taken % IPC_ALIGNMENT == 0)
        arrow->held_back = room[--length];
    bytes_resize(out, out->length + length);
    return true;
}

static bool step(struct export *export, struct bytes *out, struct error *error)
{
    if (!export->started && !start(export, error))
        return false;
    struct arrow_export *arrow = export->state;
    struct pollfd program = {.fd = arrow->process.socket,
                             .events = arrow->outgoing.length > 0 ? POLLIN | POLLOUT : POLLIN};
    double began = clock_ms();
    bool is_ready = poll(&program, 1, TURN_MS) > 0;
    double waited = clock_ms() - began;
    arrow->silent_ms = is_ready ? 0 : arrow->silent_ms + waited;
    if (arrow->silent_ms > ARROW_PATIENCE_S * 1000)
        return error_set(error, ERROR_INTERNAL, "clerkd-arrow has hung");

    bool ok = true;
    if (program.revents & ~POLLOUT)
        ok = take_file(export, out, error);
    else if (program.revents)
        ok = send_rows(export, error);
    arrow->turn_ms += clock_ms() - began;
    export->yields = arrow->turn_ms >= TURN_MS;
    if (export->yields)
        arrow->turn_ms = 0;
    return ok;
}

const struct export_format export_parquet = {
    .name = "parquet",
    .content_type = "application/vnd.apache.parquet",
    .check = check_parquet,
    .step = step,
    .close = close_export,
};

const struct export_format export_arrow = {
    .name = "arrow",
    .content_type = "application/vnd.apache.arrow.stream",
    .check = check,
    .step = step,
    .close = close_export,
};
