/*
 * A batch of small jobs of any ops and types: one work-item each, which lists the rows to keep,
 * sorts the list, and folds each group. KEEP and SAME_KEY call the batch's expressions, if any.
 */
#include "lib/element.cl"
#include "lib/fold.cl"

/* As in server/kinds/reduce_by_key/small.c, which describes the cells and the answer. */
struct small_job {
    uint cells, answer, rows;
    uchar key_count, fold_count, sorts, has_values;
    uchar key_types[16];
    ushort rules[8];
};

struct table {
    global const struct small_job *job;
    global const ulong *cells;
    global const ulong *same_key_constants;
};

static int compare_keys(const struct table *table, ulong row_a, ulong row_b)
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

static bool comes_before(const struct table *table, ulong row_a, ulong row_b)
{
    int order = compare_keys(table, row_a, row_b);
    return order ? order < 0 : row_a < row_b;
}

static bool same_group(const struct table *table, ulong row_a, ulong row_b)
{
#ifdef SAME_KEY
    return SAME_KEY(table->same_key_constants, table->cells[row_a], table->cells[row_b]);
#else
    return compare_keys(table, row_a, row_b) == 0;
#endif
}

static void sift_down(const struct table *table, global ulong *heap, uint count, uint at, ulong row)
{
    for (uint child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(table, heap[child], heap[child + 1]);
        if (comes_before(table, heap[child], row))
            break;
        heap[at] = heap[child];
    }
    heap[at] = row;
}

static void sort_rows(const struct table *table, global ulong *list, uint count)
{
    for (uint at = count / 2; at-- > 0;)
        sift_down(table, list, count, at, list[at]);
    while (count-- > 1) {
        ulong row = list[count];
        list[count] = list[0];
        sift_down(table, list, count, 0, row);
    }
}

kernel void fold_small(global const struct small_job *jobs, global ulong *answers,
                       global const ulong *where_constants, uint where_count,
                       global const ulong *same_key_constants, uint same_key_count,
                       global const ulong *combine_constants, uint combine_count)
{
    uint number = get_global_id(0);
    global const struct small_job *job = jobs + number;
    struct table table = {job, (global const ulong *)jobs + job->cells,
                          same_key_constants + number * same_key_count};
    uint rows = job->rows, kept = 0, groups = 0, overflowed = 0;
    global const ulong *values = table.cells + job->key_count * rows;
    global ulong *answer = answers + job->answer, *list = answer + 2;

    for (uint row = 0; row < rows; row++) {
#ifdef KEEP
        if (!KEEP(where_constants + number * where_count, values + job->has_values * rows + row,
                  rows))
            continue;
#endif
        list[kept++] = row;
    }
    if (job->sorts)
        sort_rows(&table, list, kept);

    for (uint begin = 0, end; begin < kept; begin = end) {
        for (end = begin + 1; end < kept && same_group(&table, list[end - 1], list[end]);)
            end++;
        for (uint i = 0; i < job->fold_count; i++) {
            uint rule = job->rules[i];
            struct fold fold = fold_identity(rule);
            for (uint at = begin; at < end; at++)
                fold =
                    fold_join(rule, fold, fold_lift(rule, job->has_values ? values[list[at]] : 0),
                              combine_constants + number * combine_count);
            list[(i + 1) * rows + groups] = fold_finish(rule, fold);
            overflowed |= (uint)fold_overflows(rule, fold) << i;
        }
        list[groups++] = list[begin];
    }
    answer[0] = groups;
    answer[1] = overflowed;
}
