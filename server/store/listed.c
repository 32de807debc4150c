#include "store/listed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codecs/json_list.h"
#include "engine/job.h"
#include "engine/results.h"
#include "store/internal.h"

#define LONGEST_RESULT (16 * KIB) /* each reader parses all of it */

/* Whether its text gives back every bit. That of a NaN does not. */
static bool is_spelled_exactly(const struct column_info *info)
{
    return dtype_is_number(info->dtype) && info->rows <= RESULTS_INLINE_ELEMENTS && !info->width &&
           !info->missing && !info->keeps_blanks;
}

uint64_t listed_bytes(const struct outcome *outcome)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < outcome->output_count; i++) {
        if (!is_spelled_exactly(&outcome->outputs[i].info))
            return 0;
        bytes += column_image_bytes(&outcome->outputs[i].info);
    }
    return outcome->json.length <= LONGEST_RESULT ? bytes : 0;
}

static bool read_column(const cJSON *output, struct array_column *listed, struct error *error)
{
    const char *type = cJSON_GetStringValue(json_member(output, "dtype"));
    const cJSON *data = json_member(output, "data");
    enum dtype dtype;
    struct column column;
    if (!type || !data || !dtype_parse(type, &dtype))
        return error_set(error, ERROR_INTERNAL, "an array lacks its dtype or data");
    if (!json_list_read(data, &dtype, NULL, &column, error))
        return false;
    *listed = (struct array_column){
        .name = strdup(output->string), .info = column.info, .image = column.image};
    return listed->name || error_memory(error);
}

static bool read_columns(const cJSON *result, struct array *array, struct error *error)
{
    array->columns = calloc(cJSON_GetArraySize(result) + 1UL, sizeof *array->columns);
    if (!array->columns)
        return error_memory(error);
    const cJSON *output;
    cJSON_ArrayForEach (output, result) {
        if (cJSON_IsObject(output) && json_member(output, "dtype") &&
            !read_column(output, &array->columns[array->count++], error))
            return false;
    }
    return true;
}

void listed_load(struct db *db, struct array *array)
{
    sqlite3_stmt *row = db_query(db, "SELECT result FROM jobs WHERE id = ? AND listed_bytes",
                                 db_int(array->job_id));
    if (!db_next(db, row))
        return;
    struct error error;
    const char *text = db_text_at(row, 0);
    cJSON *result = text ? json_parse(text, strlen(text), JOB_MAX_DEPTH, &error) : NULL;
    db_done(row);
    if (!text || !result || !read_columns(result, array, &error)) {
        if (!text || error.code == ERROR_OUT_OF_MEMORY)
            error_memory(&db->error);
        else
            error_fill(&db->error, ERROR_INTERNAL, "",
                       "the result of job %" PRId64 " is damaged; compute it again", array->job_id);
    }
    cJSON_Delete(result);
}
