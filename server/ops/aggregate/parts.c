/*
 * Shares the first pass among devices. Each part plans the cells as if for all the rows, and fills
 * a table with a slot for every key. Cells join in any order, so the merged table has the very bits
 * that one device's would, and all that follows the first pass is none the wiser.
 */
#include "ops/aggregate/groups.h"

/* Of a large GPU, in the units of expression_cost. */
#define COST_PER_MS 3e9
#define UPLOADED_BYTES_PER_MS 3e7
#define RESIDENT_BYTES (64 * GIB)

#define LEAST_MS 0.1 /* even a CPU is done with less before the parts have been handed out */
#define MOST_TABLE_BYTES (16 * MIB)

enum {
    ROWS_PER_TABLE_BYTE = 64, /* so that all the parts' tables are small beside the rows */
    PART_ALIGNMENT = 1024
};

/* What a part gives. */
struct part_table {
    struct faults faults;
    uint64_t cells[];
};

static bool needs_later_pass(const struct measure *measure)
{
    switch ((enum aggregate_op)measure->op) {
    case AGGREGATE_COUNT:
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        return false;
    case AGGREGATE_SUM:
    case AGGREGATE_MEAN:
        return (measure->arguments[0].type & TYPE_IS_FLOAT) && !measure->floor;
    case AGGREGATE_VAR:
    case AGGREGATE_STD:
    case AGGREGATE_CORR:
        return measure->arguments[0].lowest;
    default:
        return true;
    }
}

/* How many cells a table with a slot for every key has; 0 if that is too large to hand around. */
static uint64_t count_cells(const struct groups *groups, const struct pass *pass)
{
    uint64_t span = key_packing_span(&groups->packing);
    return span <= MOST_TABLE_BYTES / sizeof(uint64_t) / pass->cell_count ? span * pass->cell_count
                                                                          : 0;
}

double aggregation_split_ms(const struct aggregation *aggregation, const struct feed *feed)
{
    struct groups groups = {.aggregation = aggregation, .feed = feed};
    struct pass pass = {0};
    measures_plan(&groups, &pass);
    groups_pack_keys(&groups);
    bytes_free(&pass.terms);
    uint64_t table_bytes = count_cells(&groups, &pass) * sizeof(uint64_t);
    if (table_bytes == 0 || table_bytes > feed->rows / ROWS_PER_TABLE_BYTE)
        return 0;
    for (size_t i = 0; i < aggregation->call_count; i++) {
        if (needs_later_pass(&groups.measures[i]))
            return 0;
    }
    double rows = (double)feed->rows, bytes = rows * (double)feed_row_bytes(feed);
    double ms = rows * (double)formulas_cost(aggregation->formulas, pass_cost(&pass)) / COST_PER_MS;
    if (bytes > (double)RESIDENT_BYTES)
        ms += bytes / UPLOADED_BYTES_PER_MS;
    return ms >= LEAST_MS ? ms : 0;
}

/* Returns the table's cells, or 0 if the run has failed. */
static uint64_t lay_out_table(struct run *run, struct groups *groups, const struct pass *pass)
{
    groups_pack_keys(groups);
    uint64_t cells = count_cells(groups, pass);
    if (run_ok(run) && bytes_check(&pass->terms, &run->error) && cells == 0)
        error_fill(&run->error, ERROR_INTERNAL, "", "the groups are too many to be split");
    groups->slot_rule = SLOT_IS_KEY;
    groups->settings.width = pass->cell_count;
    groups->settings.groups.slots = (uint32_t)(cells / pass->cell_count);
    return run_ok(run) ? cells : 0;
}

static uint64_t first_row_of(const struct feed *feed, uint32_t part, uint32_t parts)
{
    return MIN(round_up(divide_up(feed->rows, parts) * part, PART_ALIGNMENT), feed->rows);
}

struct partial aggregate_part(struct run *run, const struct aggregation *aggregation,
                              const struct feed *feed, uint32_t part, uint32_t parts)
{
    struct groups groups = {.aggregation = aggregation, .feed = feed};
    struct pass pass = {
        .target = "slot",
        .rows_before = first_row_of(feed, part, parts),
        .rows_after = feed->rows - first_row_of(feed, part + 1, parts),
    };
    measures_plan(&groups, &pass);
    uint64_t cells = lay_out_table(run, &groups, &pass), bytes = cells * sizeof(uint64_t);
    struct part_table *table = run_host_alloc(run, 1, sizeof *table + bytes);
    groups.table = alloc_cells(run, cells);
    struct pass_tables tables = {groups.table, groups.settings.groups.slots, groups.settings.width};
    if (run_ok(run) && pass_run(run, &groups, &pass, tables, &table->faults))
        run_read(run, groups.table, 0, bytes, table->cells);
    pass_free(run, &pass);
    run_release(run, groups.table);
    return (struct partial){table, sizeof *table + bytes};
}

bool parts_merge(struct run *run, struct groups *groups, const struct pass *pass,
                 struct faults *faults)
{
    const struct aggregation *aggregation = groups->aggregation;
    uint64_t cells = lay_out_table(run, groups, pass), bytes = cells * sizeof(uint64_t);
    uint64_t *merged = run_host_alloc(run, cells, sizeof *merged);
    *faults = (struct faults){0};
    for (uint32_t i = 0; i < aggregation->parts && run_ok(run) && run_checkpoint(run, 0); i++) {
        const struct part_table *table = aggregation->partials[i].data;
        if (aggregation->partials[i].length != sizeof *table + bytes)
            return error_set(&run->error, ERROR_INTERNAL, "a part's groups do not fit the plan");
        faults->fell_below |= table->faults.fell_below;
        faults->rose_above |= table->faults.rose_above;
        pass_join_tables(pass, merged, table->cells, groups->settings.groups.slots);
    }
    groups->table = run_upload(run, merged, bytes);
    return run_ok(run);
}
