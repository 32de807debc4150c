/* Whether a table's first row belongs with the rows below it, judged column by column. */
#pragma once

#include "ingest/csv/layout.h"

enum first_row_verdict {
    FIRST_ROW_PLAIN,    /* is what it seems: a header if it has no numbers, else data */
    FIRST_ROW_DOUBTFUL, /* could as well be the other */
    FIRST_ROW_LABELS,   /* is a header in spite of its numbers, as in country,2023,2024 */
    FIRST_ROW_PANDAS,   /* is beyond doubt the ,0,1 that pandas writes above a numbered frame */
};

/* Judges the row at the layout's start. `seems_header` says that it has no numbers. */
bool first_row_judge(struct import *import, const struct csv_layout *layout, bool seems_header,
                     enum first_row_verdict *verdict);
