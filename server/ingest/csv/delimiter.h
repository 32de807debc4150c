/* Which delimiter splits a file's rows. */
#pragma once

#include "ingest/csv/title.h"

/* Judges by the rows from `top` on, and warns of a close second. May give DELIMITER_NONE. */
bool delimiter_guess(struct import *import, struct text_position top, char *delimiter);
/* Warns if each line of the table that was guessed could as well be a single value. */
void delimiter_doubt(struct import *import, const struct sample_table *table, bool has_header);
