/* A code's degree is how many others match it. */
#pragma once

#include "column/scratch.h"
#include "kinds/pair_match/block.h"

/* Searches a block, and adds what it finds to `degrees`, which has a uint32 for each code. */
enum block_outcome degrees_add_block(struct match_block *block, struct scratch *degrees);
