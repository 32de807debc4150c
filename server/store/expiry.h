/* Deletes the oldest ended jobs and arrays. What an unfinished job needs is passed over. */
#pragma once

#include "store/store.h"

struct retention_limits {
    double age_s;   /* 0 for no limit */
    uint64_t bytes; /* likewise */
};

/* Deletes a few hundred at most, not to hold up other writes. True if there may be more. */
bool expiry_step(struct db *db, const struct retention_limits *limits);
