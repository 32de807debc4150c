#include "ingest/arrow/decoder.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/log.h"

static bool is_abandoned(const struct decoder *decoder)
{
    const struct ingest_request *request = decoder->request;
    return request->is_abandoned && request->is_abandoned(request->body);
}

static bool patience_lasts(struct arrow_patience *patience, unsigned timeouts)
{
    return timeouts * ARROW_RECEIVE_S < ARROW_PATIENCE_S &&
           !is_abandoned(CONTAINER_OF(patience, struct decoder, patience));
}

bool decoder_start(struct decoder *decoder, const struct ingest_request *request,
                   const char *format, int file, struct error *error)
{
    decoder->patience.lasts = patience_lasts;
    decoder->request = request;
    decoder->format = format;
    return arrow_process_start(&decoder->process, format, file, error);
}

void decoder_stop(struct decoder *decoder)
{
    arrow_process_stop(&decoder->process);
    bytes_free(&decoder->room);
}

/* Always false. Call it straight after the socket has failed. */
static bool explain_silence(struct decoder *decoder, struct error *error)
{
    int cause = errno, status = arrow_process_stop(&decoder->process);
    if (cause == ENOMEM)
        return error_memory(error);
    if (cause == EAGAIN && is_abandoned(decoder))
        return error_set(error, ERROR_BAD_FILE,
                         "the %s file was slow to read, and its sender hung up; keep the "
                         "connection open until the answer",
                         decoder->format);
    if (cause == EAGAIN)
        return error_set(error, ERROR_TOO_LARGE,
                         "the %s file gave no rows in %d seconds; if it is not damaged, split it",
                         decoder->format, ARROW_PATIENCE_S);
    if (WIFEXITED(status) && WEXITSTATUS(status) == ARROW_EXIT_UNUSABLE)
        return error_set(error, ERROR_UNAVAILABLE,
                         "clerkd-arrow is of another version, or has lost its libraries; install "
                         "clerkd again, and restart it");
    const char *how = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
    log_warning("clerkd-arrow ended while reading an upload: %s", how);
    return error_set(error, ERROR_BAD_FILE,
                     "the reader of the %s file ended (%s): the file is damaged, or takes too much "
                     "memory or time; save it again, or split it",
                     decoder->format, how);
}

static bool receive(struct decoder *decoder, void *data, size_t length, struct error *error)
{
    return arrow_receive(decoder->process.socket, &decoder->patience, data, length) ||
           explain_silence(decoder, error);
}

/* A program that has gone may have left its reason, which the next read will find. */
static bool send_request(struct decoder *decoder, const void *data, size_t length,
                         struct error *error)
{
    if (arrow_send(decoder->process.socket, data, length) || errno == EPIPE)
        return true;
    return explain_silence(decoder, error);
}

bool decoder_next(struct decoder *decoder, struct arrow_piece *piece, struct error *error)
{
    if (!arrow_receive_piece(decoder->process.socket, &decoder->patience, piece, &decoder->room))
        return explain_silence(decoder, error);
    if (piece->kind != ARROW_FAILED)
        return true;
    struct error reported;
    if (!receive(decoder, &reported, sizeof reported, error))
        return false;
    bool is_known = reported.code > ERROR_NONE && reported.code < ERROR_CODE_COUNT;
    return error_set(error, is_known ? reported.code : ERROR_INTERNAL, "%.700s", reported.message);
}

/* The program has met a stranger's bytes, so the daemon's memory does not rest on its word. */
static bool make_safe(struct arrow_field *field)
{
    field->name[ARROW_MAX_NAME_BYTES] = field->note[ARROW_NOTE_SIZE - 1] = '\0';
    field->type.time_zone[TIME_ZONE_SIZE - 1] = '\0';
    const struct column_info *type = &field->type;
    if (field->is_left_out)
        return true;
    if (type->width > 0)
        return type->dtype == DTYPE_UINT8 && type->width <= ARROW_MAX_WIDTH;
    return type->dtype < DTYPE_COUNT && type->time_digits <= 9 && type->time_digits % 3 == 0;
}

bool decoder_describe(struct decoder *decoder, uint64_t max_rows, struct arrow_table *table,
                      struct arrow_field **fields, struct error *error)
{
    struct arrow_request request = {.verb = ARROW_DESCRIBE, .max_rows = max_rows};
    struct arrow_piece done;
    if (!send_request(decoder, &request, sizeof request, error))
        return false;
    if (!decoder_next(decoder, &done, error) || !receive(decoder, table, sizeof *table, error))
        return false;
    table->note[ARROW_NOTE_SIZE - 1] = '\0';
    if (table->fields > ARROW_MAX_FIELDS)
        return error_set(error, ERROR_INTERNAL, "clerkd-arrow described too many columns");
    *fields = calloc(table->fields + 1UL, sizeof **fields);
    if (!*fields)
        return error_memory(error);
    if (!receive(decoder, *fields, table->fields * sizeof **fields, error))
        return false;
    for (uint32_t i = 0; i < table->fields; i++) {
        if (!make_safe(&(*fields)[i]))
            return error_set(error, ERROR_INTERNAL, "clerkd-arrow described an unknown type");
    }
    return true;
}

bool decoder_ask(struct decoder *decoder, uint32_t part, const struct arrow_choice *choices,
                 uint32_t count, struct error *error)
{
    struct arrow_request request = {.verb = ARROW_DECODE, .part = part, .choices = count};
    if (!send_request(decoder, &request, sizeof request, error))
        return false;
    return send_request(decoder, choices, count * sizeof *choices, error);
}
