#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *error_name(enum error_code code)
{
#define ERROR_NAME(code, name) [code] = (name),
    static const char *const names[] = {[ERROR_NONE] = "none", ERROR_CODES(ERROR_NAME)};
    return names[code];
}

static void append(struct error *error, const char *separator, const char *text)
{
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "%s%s", separator, text);
}

void error_fill(struct error *error, enum error_code code, const char *field, const char *format,
                ...)
{
    struct error filled = {.code = code}; /* the arguments may point into *error */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    error_name_field(&filled, field);
    *error = filled;
}

void error_fill_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    *error = (struct error){.code = cause == ENOMEM ? ERROR_OUT_OF_MEMORY : ERROR_STORAGE};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append(error, ": ", strerror(cause));
    if (cause == ENOSPC || cause == EDQUOT)
        append(error, "; ", "free some space, or delete arrays and jobs");
}

void error_prepend(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append(error, ": ", inner.message);
}

void error_name_field(struct error *error, const char *field)
{
    snprintf(error->field, sizeof error->field, "%s", field);
}
