#include "outcome.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "progress.h"

static volatile sig_atomic_t interrupted;

void say(const char *format, ...)
{
    struct bytes text = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    bytes_vprintf(&text, format, arguments);
    va_end(arguments);
    utf8_escape(&line, must_text(&text), text.length, false);
    progress_clear();
    fflush(stdout); /* keeps the order where both go to one place */
    fprintf(stderr, "clerk: %s\n", must_text(&line));
    bytes_free(&text);
    bytes_free(&line);
}

void *must(void *allocation)
{
    if (allocation)
        return allocation;
    fputs("clerk: out of memory\n", stderr);
    exit(OUTCOME_LOCAL);
}

const char *must_text(const struct bytes *bytes)
{
    return must(bytes->failed ? NULL : bytes->data ? bytes->data : "");
}

char *must_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}

static void note_interrupt(int signal)
{
    interrupted = signal;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
}

bool interrupt_pending(void)
{
    return interrupted;
}
