/* How keys are packed into words; server/ops/key_packing.h tells the whole of it. */
#pragma once

enum {
    PACKING_MAX_KEYS = 17, /* a user's, and a batch's owner */
    PACKING_MAX_DIGITS = 2 * PACKING_MAX_KEYS
};

enum digit_part {
    DIGIT_WHOLE,
    DIGIT_HIGH, /* a key of 64 bits has two digits, as its missing value needs a place too */
    DIGIT_LOW,
};
