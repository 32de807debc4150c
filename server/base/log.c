#include "base/log.h"

#include <stdio.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/utf8.h"

static bool as_json;

void log_use_json(bool json)
{
    as_json = json;
}

void log_line(const char *level, const char *format, ...)
{
    char now[CLOCK_TEXT_SIZE];
    struct bytes message = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(&message, format, arguments);
    va_end(arguments);

    clock_format(clock_wall_us(), now);
    bytes_printf(&line, as_json ? "{\"time\":\"%s\",\"level\":\"%s\",\"message\":\"" : "%s %s ",
                 now, level);
    utf8_escape(&line, message.data, message.length, as_json);
    bytes_puts(&line, as_json ? "\"}\n" : "\n");
    fputs(line.failed || message.failed ? "out of memory while logging\n" : line.data, stderr);
    bytes_free(&message);
    bytes_free(&line);
}
