#include "codecs/arrow/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *format_name = "";
static bool reports_failure;

void program_begin(const char *format, bool reports)
{
    format_name = format;
    reports_failure = reports;
}

void program_fail(enum error_code code, const char *format, ...)
{
    struct error error = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    if (reports_failure) {
        program_send_piece(&(struct arrow_piece){.kind = ARROW_FAILED});
        program_send(&error, sizeof error);
    } else {
        fprintf(stderr, "clerkd-arrow: %s\n", error.message);
    }
    _exit(1);
}

void library_fail(enum library_fault fault, const char *detail)
{
    if (!reports_failure)
        program_fail(ERROR_INTERNAL, "cannot write %s: %s", format_name,
                     fault == LIBRARY_OUT_OF_MEMORY ? "out of memory" : detail);
    if (fault == LIBRARY_ENCRYPTED)
        program_fail(ERROR_UNSUPPORTED_FORMAT,
                     "the %s file is encrypted, which is not read; save it without encryption",
                     format_name);
    if (fault == LIBRARY_UNSUPPORTED)
        program_fail(ERROR_UNSUPPORTED_FORMAT, "the %s file has something that is not read: %.400s",
                     format_name, detail);
    if (fault == LIBRARY_OUT_OF_MEMORY)
        program_fail(ERROR_TOO_LARGE,
                     "the %s file needs more memory than one of its size is allowed; if it is not "
                     "damaged, save it in smaller row groups or batches, or without compression",
                     format_name);
    program_fail(ERROR_BAD_FILE,
                 "the %s file is damaged or cut off; send all of it, with curl -T, or save it "
                 "again (%.400s)",
                 format_name, detail);
}

void *program_allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        library_fail(LIBRARY_OUT_OF_MEMORY, "");
    return memory;
}

void *program_resize(struct bytes *bytes, size_t length)
{
    bytes->length = 0;
    if (!bytes_reserve(bytes, length))
        library_fail(LIBRARY_OUT_OF_MEMORY, "");
    bytes_resize(bytes, length);
    return bytes->data;
}

void program_append(struct bytes *bytes, const void *data, size_t length)
{
    bytes_append(bytes, data, length);
    if (bytes->failed)
        library_fail(LIBRARY_OUT_OF_MEMORY, "");
}

void program_send(const void *data, size_t length)
{
    if (!arrow_send(ARROW_SOCKET_FD, data, length))
        _exit(1);
}

void program_send_piece(const struct arrow_piece *piece)
{
    if (!arrow_send_piece(ARROW_SOCKET_FD, piece))
        _exit(1);
}

void program_receive(void *data, size_t length)
{
    if (!arrow_receive(ARROW_SOCKET_FD, NULL, data, length))
        _exit(1);
}
