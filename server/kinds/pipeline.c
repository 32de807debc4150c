/* pipeline: jobs of the other kinds as the steps of one, which engine/compute.c then runs. */
#include "engine/steps.h"

enum {
    MAX_STEPS = 32
};

static bool check(struct job *job, struct error *error)
{
    const cJSON *step, *steps = job_field(job, "steps");
    int count = cJSON_IsArray(steps) ? cJSON_GetArraySize(steps) : 0;
    if (count < 1 || count > MAX_STEPS)
        return error_invalid(error, "steps",
                             "steps must be a list of 1 to %d jobs, as in [{\"name\": \"sorted\", "
                             "\"kind\": \"sort\", \"keys\": \"big.npy\"}]",
                             MAX_STEPS);
    if (!steps_begin(job, (size_t)count, error))
        return false;
    cJSON_ArrayForEach (step, steps) {
        if (!steps_add(job, step, error))
            return false;
    }
    return true;
}

const struct kind pipeline_kind = {
    .name = "pipeline",
    .summary = "Runs jobs one after another, and keeps what they pass on in the device's memory.",
    .params =
        (const struct param[]){
            {.name = "steps",
             .type = PARAM_JSON,
             .help = "Up to 32 jobs. One with a name gives later ones its outputs, as NAME:OUTPUT. "
                     "The result is the last one's.",
             .required = true,
             .schema = "{\"type\":\"array\",\"minItems\":1,\"maxItems\":32,\"items\":{\"type\":"
                       "\"object\","
                       "\"required\":[\"kind\"],\"properties\":{\"kind\":{\"type\":\"string\"},"
                       "\"name\":{\"type\":[\"string\",\"null\"]}}}}"},
            {0},
        },
    .example = "{\"kind\":\"pipeline\",\"steps\":["
               "{\"name\":\"sorted\",\"kind\":\"sort\",\"keys\":[3,1,2]},"
               "{\"kind\":\"scan\",\"values\":\"sorted:keys\"}]}",
    .example_result = "{\"values\":[1,3,6]}",
    .check = check,
};
