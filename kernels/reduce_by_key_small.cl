/*
 * A batch of small jobs of any ops and types: one work-group each, which lists the rows, sorts the
 * list, and folds each group from the left. KEEP and SAME_KEY call the batch's expressions, if any.
 */
#include "lib/element.cl"
#include "lib/fold.cl"

/* In the list, a row that `where` drops has this bit, and sorts last. */
#define DROPPED 0x8000
#define EACH_OWN(i, count) for (uint i = get_local_id(0); i < (count); i += GROUP_SIZE)

#if GROUP_SIZE > 1
#define WAIT_FOR_GROUP() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define WAIT_FOR_GROUP()
#endif

struct table {
    global const struct small_grouping *job;
    global const ulong *cells;
    global const ulong *same_key_constants;
};

static inline int compare_keys(const struct table *table, uint row_a, uint row_b)
{
    for (uint key = 0; key < table->job->key_count; key++) {
        global const ulong *column = table->cells + key * table->job->rows;
        ulong a = scalar_ordinal(column[row_a], table->job->key_types[key], false);
        ulong b = scalar_ordinal(column[row_b], table->job->key_types[key], false);
        if (a != b)
            return a < b ? -1 : 1;
    }
    return 0;
}

static inline bool comes_before(const struct table *table, uint row_a, uint row_b)
{
    bool by_keys = table->job->sorts && !((row_a | row_b) & DROPPED);
    int order = by_keys ? compare_keys(table, row_a, row_b) : 0;
    return order ? order < 0 : row_a < row_b;
}

static inline bool same_group(const struct table *table, uint row_a, uint row_b)
{
#ifdef SAME_KEY
    return SAME_KEY(table->same_key_constants, table->cells[row_a], table->cells[row_b]);
#else
    return compare_keys(table, row_a, row_b) == 0;
#endif
}

/* A bitonic network whose merges all ascend, which suits any length. */
static inline void sort_rows(const struct table *table, local ushort *list, uint count)
{
    for (uint merged = 2; merged / 2 < count; merged *= 2) {
        for (uint gap = merged / 2; gap > 0; gap /= 2) {
            EACH_OWN(low, count)
            {
                uint high = low ^ (gap == merged / 2 ? merged - 1 : gap);
                if (low < high && high < count && comes_before(table, list[high], list[low])) {
                    ushort row = list[low];
                    list[low] = list[high];
                    list[high] = row;
                }
            }
            WAIT_FOR_GROUP();
        }
    }
}

/* Turns a flag for each place in the list into the place where each group starts, and the last
 * ends. */
static inline uint list_starts(local const ushort *list, uint rows, local ushort *starts)
{
    uint groups = 0, at = 0;
    for (; at < rows && !(list[at] & DROPPED); at++) {
        if (starts[at])
            starts[groups++] = at;
    }
    starts[groups] = at;
    return groups;
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
fold_small(global const struct small_grouping *jobs, global ulong *answers,
           global const ulong *where_constants, uint where_count,
           global const ulong *same_key_constants, uint same_key_count,
           global const ulong *combine_constants, uint combine_count)
{
    local ushort list[SMALL_ROWS], starts[SMALL_ROWS + 1];
    local uint groups, overflowed;
    uint number = get_group_id(0);
    global const struct small_grouping *job = jobs + number;
    struct table table = {job, (global const ulong *)jobs + job->cells,
                          same_key_constants + number * same_key_count};
    uint rows = job->rows;
    global const ulong *values = table.cells + job->key_count * rows;
    global ulong *answer = answers + job->answer;

#ifdef KEEP
    global const ulong *variables = values + job->has_values * rows;
    EACH_OWN(row, rows)
    list[row] =
        KEEP(where_constants + number * where_count, variables + row, rows) ? row : row | DROPPED;
    uint unsorted = rows;
#else
    EACH_OWN(row, rows) list[row] = row;
    uint unsorted = job->sorts ? rows : 0;
#endif
    WAIT_FOR_GROUP();
    sort_rows(&table, list, unsorted);
    EACH_OWN(at, rows)
    starts[at] = at == 0 || (list[at] & DROPPED) || !same_group(&table, list[at - 1], list[at]);
    WAIT_FOR_GROUP();
    if (get_local_id(0) == 0) {
        answer[0] = groups = list_starts(list, rows, starts);
        overflowed = 0;
    }
    WAIT_FOR_GROUP();

    EACH_OWN(group, groups) answer[2 + group] = list[starts[group]];
    EACH_OWN(task, groups * job->fold_count)
    {
        uint op = task / groups, group = task % groups, rule = job->rules[op];
        struct fold fold = fold_identity(rule);
        for (uint at = starts[group]; at < starts[group + 1]; at++) {
            struct fold value = fold_lift(rule, job->has_values ? values[list[at]] : 0);
            fold = fold_join(rule, fold, value, combine_constants + number * combine_count);
        }
        answer[2 + (op + 1) * rows + group] = fold_finish(rule, fold);
        if (fold_overflows(rule, fold))
            atomic_or(&overflowed, 1U << op);
    }
    WAIT_FOR_GROUP();
    if (get_local_id(0) == 0)
        answer[1] = overflowed;
}
