/* A batch of queries is one query of all their rows, and its answer is dealt out by owner. */
#include <string.h>

#include "engine/batch.h"
#include "kinds/query/query.h"

static struct device_column list_owners(struct run *run, struct job **jobs, size_t count)
{
    struct batch batch = batch_begin(run, count, 0, sizeof(uint32_t));
    for (uint32_t owner = 0; owner < count; owner++) {
        uint64_t rows = ((const struct query_plan *)jobs[owner]->plan)->rows;
        uint32_t *owners = batch_add_rows(&batch, rows);
        for (uint64_t row = 0; owners && row < rows; row++)
            owners[row] = owner;
    }
    struct device_column column = {
        .info = {.dtype = DTYPE_UINT32, .rows = batch_next_row(&batch)},
        .buffer = batch_send(&batch),
    };
    batch_free(&batch);
    return column;
}

static struct feed pack_tables(struct run *run, struct job **jobs, size_t count,
                               struct device_column *columns)
{
    const struct query_plan *plan = jobs[0]->plan;
    for (size_t i = 0; i < plan->variable_count; i++) {
        const struct input *input = plan->variables[i].input;
        columns[i] = input ? batch_pack(run, jobs, count, (size_t)(input - jobs[0]->inputs))
                           : list_owners(run, jobs, count);
    }
    return (struct feed){
        .variables = plan->variables,
        .read_count = plan->read_count + 1,
        .rows = columns[plan->read_count].info.rows,
        .columns = columns,
        .column_count = plan->variable_count,
        .owner_count = count,
        .owner_variable = plan->read_count,
    };
}

/* Each job's formulas for one of the stages, end to end. */
static struct formulas join_formulas(struct run *run, struct job **jobs, size_t count, bool grouped)
{
    struct expression **list = NULL;
    struct formulas own = {0};
    for (size_t i = 0; i < count; i++) {
        const struct query_plan *plan = jobs[i]->plan;
        own = grouped ? plan->aggregation.formulas : plan->emitted;
        if (own.count == 0 ||
            (!list && !(list = run_host_alloc(run, count * own.count, sizeof *list))))
            break;
        memcpy(list + i * own.count, own.list, own.count * sizeof *list);
    }
    return (struct formulas){list, own.count};
}

struct answer_taker {
    struct column_taker taker;
    struct device_column *columns; /* the outputs, and then the owners */
};

static void take_answer(struct run *run, struct column_taker *taker, size_t output,
                        struct device_column column)
{
    (void)run;
    CONTAINER_OF(taker, struct answer_taker, taker)->columns[output] = column;
}

static bool deal_answers(struct run *run, struct job **jobs, size_t count,
                         const struct device_column *columns)
{
    size_t output_count = jobs[0]->output_count;
    uint64_t rows = columns[output_count].info.rows;
    const uint32_t *owners = batch_fetch(run, columns[output_count].buffer, rows * sizeof *owners);
    uint32_t *starts = run_host_alloc(run, count + 1, sizeof *starts);
    if (!owners || !starts)
        return false;
    for (uint32_t owner = 0, row = 0; owner < count; starts[++owner] = row) {
        query_find_words(run, jobs[owner]);
        while (row < rows && owners[row] == owner)
            row++;
    }
    for (size_t i = 0; i < output_count; i++)
        batch_deal(run, jobs, count, i, &columns[i], starts, NULL);
    return run_ok(run);
}

/* One job's overflow fails the run, and the worker then tries each job alone. */
bool query_run_batch(struct run *run, struct job **jobs, size_t count)
{
    struct query_plan *plan = jobs[0]->plan;
    struct device_column columns[QUERY_MAX_READ];
    if (!query_plan_owners(plan, count, &run->error))
        return false;
    struct feed table = pack_tables(run, jobs, count, columns);
    if (count == 1)
        return run_ok(run) && query_answer_job(run, jobs[0], table);

    struct answer_taker answers = {
        {take_answer}, run_host_alloc(run, plan->output_count + 1, sizeof(struct device_column))};
    struct query_work work = {
        .plan = plan,
        .table = table,
        .grouped = join_formulas(run, jobs, count, true),
        .emitted = join_formulas(run, jobs, count, false),
        .taker = &answers.taker,
    };
    return run_ok(run) && query_answer(run, &work) &&
           deal_answers(run, jobs, count, answers.columns);
}
