#include "kinds/query/query.h"

#define NAMES "{\"type\":\"string\"},{\"type\":\"array\",\"items\":{\"type\":\"string\"}}"
#define NAMES_SCHEMA "{\"oneOf\":[" NAMES "]}"
#define OUTPUTS_SCHEMA \
    "{\"oneOf\":[" NAMES ",{\"type\":\"object\",\"additionalProperties\":{\"type\":\"string\"}}]}"

static const struct param params[] = {
    {.name = "table",
     .type = PARAM_TABLE,
     .help = "The table, whose columns are the names in every expression.",
     .required = true},
    {.name = "where", .type = PARAM_EXPRESSION, .help = "Keeps the rows where this holds."},
    {.name = "by",
     .type = PARAM_JSON,
     .help = "What to group by: a list of column names, or an object of named expressions.",
     .schema = OUTPUTS_SCHEMA},
    {.name = "select",
     .type = PARAM_JSON,
     .help = "The outputs, in either of those forms, such as {\"total\": \"sum(price * count)\"}. "
             "Without by, it defaults to every column.",
     .schema = OUTPUTS_SCHEMA},
    {.name = "order_by",
     .type = PARAM_JSON,
     .help = "Outputs to order by, with - in front for descending.",
     .schema = NAMES_SCHEMA},
    {.name = "limit",
     .type = PARAM_COUNT,
     .help = "Keeps the first so many rows.",
     .max = INT64_MAX},
    {.name = "per",
     .type = PARAM_JSON,
     .help = "Outputs for each combination of which the limit holds.",
     .schema = NAMES_SCHEMA},
    {0},
};

const struct kind query_kind = {
    .name = "query",
    .summary = "Filters a table, groups it, works out expressions and aggregates, and orders the "
               "answer.",
    .params = params,
    .example = "{\"kind\":\"query\",\"table\":{\"columns\":{\"shop\":[2,1,2,1,3],"
               "\"price\":[10,20,30,40,5]}},\"where\":\"price >= 10\",\"by\":[\"shop\"],"
               "\"select\":{\"total\":\"sum(price)\"},\"order_by\":[\"-total\"]}",
    .example_result = "{\"shop\":[1,2],\"total\":[60,40]}",
    .plan_size = sizeof(struct query_plan),
    .check = query_check,
    .plan = query_plan,
    .release = query_release,
    .run = query_run,
    .run_batch = query_run_batch,
    .run_part = query_run_part,
    .merge = query_merge,
};
