/* What survey.cl finds in a stretch of a column. */
#pragma once

#include "shared/types.h"

struct survey {
    uint64_t min, max; /* widened, as scalars */
    uint32_t missing, descents;
};
