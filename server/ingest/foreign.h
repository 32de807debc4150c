/* Formats that people send and that are not read. Each check fails, naming the one that it knows.
 */
#pragma once

#include "ingest/source.h"

bool foreign_check(const struct import_source *source, struct error *error);
/* `head` is the start of text that has been made UTF-8. */
bool foreign_check_text(const char *head, struct error *error);
