/*
 * Formats that people send and that are not read. Each check fails, naming the one that it knows.
 */
#pragma once

#include "ingest/source.h"

bool foreign_check(const struct import_source *source, struct error *error);
/* `head` is the start of text that has been made UTF-8. */
bool foreign_check_text(const char *head, struct error *error);
/* Tells a binary file from text that starts with the same word. */
bool foreign_has_control_code(const char *head, size_t length);
