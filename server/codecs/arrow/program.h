/*
 * clerkd-arrow turns Parquet and Arrow IPC into the pieces of codecs/arrow_wire.h, and back. It is
 * a program apart so that the daemon stays C, and so that a file which crashes a decoder, or takes
 * all its memory, ends one upload. It has one thread; the daemon starts several for a large file.
 *
 * main.c sets the limits and answers requests. library.cpp opens and writes ArrowArrayStreams, and
 * is the only C++. field.c decides what each Arrow type becomes, and finds a row's value, and
 * decimal.c spells the widest of them. describe.c tells the daemon of a file's columns, decode.c
 * sends their rows, and encode.c goes the other way.
 *
 * No function returns a failure. The first one is reported, and the program exits.
 */
#pragma once

#include "codecs/arrow/library.h"
#include "codecs/arrow_wire.h"

/* As messages name it. `reports` sends failures to the daemon, rather than to its log. */
void program_begin(const char *format, bool reports);
_Noreturn void program_fail(enum error_code code, const char *format, ...) PRINTF_LIKE(2);

/* Zeroed memory. */
void *program_allocate(size_t count, size_t size);
/* Makes `bytes` so long, and returns its data. */
void *program_resize(struct bytes *bytes, size_t length);
void program_append(struct bytes *bytes, const void *data, size_t length);

/* To and from the daemon. Once that has gone, they exit. */
void program_send(const void *data, size_t length);
void program_send_piece(const struct arrow_piece *piece);
void program_receive(void *data, size_t length);
