/* Whether a table has a header, and on which line. */
#pragma once

#include "ingest/csv/layout.h"
#include "ingest/csv/title.h"

/* Completes a layout that starts at the table's first row, and warns of each doubt. */
bool header_guess(struct import *import, const struct sample_table *table,
                  struct csv_layout *layout);
