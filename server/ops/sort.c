#include "ops/sort.h"

#include "ops/radix_sort.h"
#include "ops/selection.h"

/* Sorts the row numbers by each key in turn, from the last. */
struct device_column sort_order(struct run *run, const struct device_column *columns,
                                size_t key_count, bool descending)
{
    struct stage whole = run->stage;
    struct device_column order = {0};
    for (size_t done = 0; done < key_count; done++) {
        const struct device_column *keys = &columns[key_count - 1 - done];
        run_enter_stage(run, whole, (double)done / (double)key_count,
                        (double)(done + 1) / (double)key_count);
        run_checkpoint(run, 0);
        struct device_column gathered = {0};
        if (done > 0)
            gathered = gather_column(run, keys, &order);
        struct device_table sorted = radix_sort(run, (struct radix_sort){
                                                         .keys = done > 0 ? &gathered : keys,
                                                         .descending = descending,
                                                         .payload = done > 0 ? &order : NULL,
                                                         .numbers_rows = done == 0,
                                                     });
        column_release(run, &gathered);
        column_release(run, &sorted.columns[0]);
        column_replace(run, &order, sorted.columns[1]);
    }
    run->stage = whole;
    return order;
}

struct device_table sort_table(struct run *run, const struct device_table *table, size_t key_count,
                               bool descending)
{
    const struct device_column *first = &table->columns[0];
    if (key_count == 1 && first->info.sorted && !descending)
        return table_hold(run, table, 0, table->count);

    /* One other column can travel with a single key, which spares a gather. */
    if (key_count == 1 && (table->count == 1 || (table->count == 2 && !table->columns[1].present)))
        return radix_sort(run, (struct radix_sort){
                                   .keys = first,
                                   .descending = descending,
                                   .payload = table->count == 2 ? &table->columns[1] : NULL,
                               });

    struct device_column order = sort_order(run, table->columns, key_count, descending);
    struct device_table sorted = gather_table(run, table, table->count, &order);
    column_release(run, &order);
    return sorted;
}

struct device_column sort_column(struct run *run, const struct device_column *keys)
{
    return sort_table(run, &(struct device_table){.count = 1, .columns = {*keys}}, 1, false)
        .columns[0];
}
