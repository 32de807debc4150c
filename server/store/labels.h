/* Finding jobs by part of a label. */
#pragma once

#include "store/records.h"

/* As records_find, for a filter with a `search`. Reads the index of labels once, and no job. */
bool labels_search(struct db *db, const struct record_filter *filter, struct bytes *ids);
