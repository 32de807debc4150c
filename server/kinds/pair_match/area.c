#include "kinds/pair_match/answer.h"
#include "kinds/pair_match/metric.h"

struct area area_whole(const struct match *match)
{
    return (struct area){
        .rows = match->rows.count,
        .columns = match->columns.count,
        .same = match->rows.input == match->columns.input,
    };
}

uint64_t area_codes(struct area area)
{
    return (uint64_t)area.rows + (area.same ? 0 : area.columns);
}

bool area_is_triangle(const struct match *match, struct area area)
{
    return area.same && !match->output->compares_both_ways;
}

uint64_t area_pairs(const struct match *match, struct area area)
{
    uint64_t pairs = (uint64_t)area.rows * (area.columns - area.same);
    return area_is_triangle(match, area) ? pairs / 2 : pairs;
}

struct match_query area_query(const struct match *match, struct area area, uint64_t capacity)
{
    return (struct match_query){
        .capacity = capacity,
        .goal = match->output->goal,
        .least = match->least,
        .most = match->most,
        .rows = area.rows,
        .columns = area.columns,
        .same = area.same,
        .row_shift = bit_length(match->most) + bit_length(area.columns),
        .column_shift = bit_length(match->most),
        .slope = metric_slope(match->most),
    };
}
