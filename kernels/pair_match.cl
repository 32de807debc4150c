/*
 * The kernels of pair_match, in one program for each width and metric. A code is WORDS words,
 * padded with zeros: 1, 2, 4, or a multiple of 8. The CPU shape has a GROUP_SIZE of 1.
 */

#include "pair_match/distinct.cl"
#include "pair_match/judge.cl"
#include "pair_match/plain.cl"

#if !TANIMOTO
#include "pair_match/index.cl"
#include "pair_match/transform.cl"
#endif

#if GPU_SHAPE
#include "pair_match/tensor.cl"
#else
#include "pair_match/planes.cl"
#endif
