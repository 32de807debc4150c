/* How long each algorithm's steps take on a device, for codes of one width. */
#pragma once

#include "kinds/pair_match/block.h"

/* Nanoseconds of the whole device. */
struct match_rates {
    double launch; /* of a kernel that the host waits for */

    double pair;      /* all_pairs: a pair that is sifted out, */
    double inspected; /* what it adds to look at it by itself, */
    double binned;    /* or to count it in a histogram */

    double indexed;  /* multi_index: a code into one piece's buckets, */
    double compared; /* a pair in one bucket, */
    double matched;  /* what it adds if that matches, */
    double serial;   /* and a pair for the one work-item that the rest of a GPU waits for */

    double counted, entry; /* transform: a code, and an entry of the table in one pass */
};

/* For where nothing can be measured: those of a large GPU, had it so many units. */
struct match_rates rates_nominal(const struct match *match, uint32_t units);
/* This device's own. The first call measures them, which counts as build time. */
struct match_rates rates_measured(const struct match_search *search);
