/* What kernels/join.cl and server/ops/join/ share. */
#pragma once

#include "shared/types.h"

/* In place of a row's number, or a group's. TABLE_MAX_ROWS is lower. */
#define JOIN_NONE 0xFFFFFFFFU

/* How many rows come out of a row, by how many matches it has. */
enum join_rule {
    JOIN_EACH_MATCH,
    JOIN_EACH_MATCH_OR_ONE,
    JOIN_ONE_IF_MATCHED,
    JOIN_ONE_IF_UNMATCHED,
};

struct join_totals {
    uint64_t rows;
    uint64_t has_unmatched;
};
