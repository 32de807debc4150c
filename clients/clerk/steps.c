#include "steps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static enum outcome read_file(const char *path, struct bytes *content)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (!file)
        return complain(OUTCOME_LOCAL, "--steps takes a JSON list or a file; cannot read %s: %s",
                        path, strerror(errno));
    char block[BUFSIZ];
    for (size_t length; (length = fread(block, 1, sizeof block, file)) > 0;)
        bytes_append(content, block, length);
    enum outcome outcome = OUTCOME_OK;
    if (ferror(file))
        outcome = complain(OUTCOME_LOCAL, "cannot read %s: %s", path, strerror(errno));
    if (file != stdin)
        fclose(file);
    return outcome;
}

static enum outcome parse(const char *text, cJSON **steps)
{
    struct bytes json = {0};
    struct error error;
    const char *start = text + strspn(text, " \t\r\n");
    bool is_json = *start == '[' || *start == '{';
    if (is_json)
        bytes_puts(&json, text);
    enum outcome outcome = is_json ? OUTCOME_OK : read_file(text, &json);
    *steps = outcome ? NULL : json_parse(must_text(&json), json.length, NODE_MAX_DEPTH, &error);
    bytes_free(&json);
    if (outcome || *steps)
        return outcome;
    return complain(OUTCOME_REFUSED, "--steps%s%s: %s", is_json ? "" : " ", is_json ? "" : text,
                    error.message);
}

/* An earlier step's name hides a file's, as it does a stored array's. */
static bool names_earlier_step(const char *reference, const cJSON *steps, const cJSON *step)
{
    char *name = must(strndup(reference, strcspn(reference, ":")));
    const cJSON *earlier = steps->child;
    while (earlier != step && !node_is(earlier, "name", name))
        earlier = earlier->next;
    free(name);
    return earlier != step;
}

/* `value` is an input, or several by name. The strings of a typed list are not inputs. */
static void note_files(struct locals *locals, cJSON *value, bool is_several, const cJSON *steps,
                       const cJSON *step)
{
    if (cJSON_IsString(value) && !names_earlier_step(value->valuestring, steps, step))
        locals_note(locals, value);
    if (!cJSON_IsObject(value))
        return;
    cJSON *column, *columns = is_several ? value : json_member(value, "columns");
    cJSON_ArrayForEach (column, columns)
        note_files(locals, column, false, steps, step);
}

enum outcome steps_read(const struct kinds *kinds, const char *text, struct locals *locals,
                        cJSON **steps)
{
    enum outcome outcome = parse(text, steps);
    const cJSON *step, *list = cJSON_IsArray(*steps) ? *steps : NULL;
    cJSON_ArrayForEach (step, list) {
        const cJSON *kind = node_named(node_at(kinds->answer, "kinds"), node_text(step, "kind"));
        const cJSON *field, *fields = node_at(kind, "params");
        cJSON_ArrayForEach (field, fields) {
            bool is_several = node_is(field, "type", "columns");
            if (is_several || kinds_takes_input(field))
                note_files(locals, json_member(step, node_text(field, "name")), is_several, list,
                           step);
        }
    }
    if (!outcome && strcmp(text, "-") == 0 && locals_include(locals, "-"))
        return complain(OUTCOME_REFUSED, "standard input cannot hold both the steps and an input");
    return outcome;
}

void steps_report(const cJSON *record)
{
    const cJSON *step, *steps = node_at(record, "steps");
    int place = 0;
    cJSON_ArrayForEach (step, steps) {
        struct bytes line = {0};
        bytes_printf(&line, "steps[%d] %s", place++, node_text(step, "kind"));
        if (node_at(step, "name"))
            bytes_printf(&line, " \"%s\"", node_text(step, "name"));
        if (node_at(step, "compute_ms"))
            bytes_printf(&line, ": %.3f ms", strtod(node_text(step, "compute_ms"), NULL));
        else
            bytes_puts(&line, ": did not run");
        if (node_at(step, "algorithm"))
            bytes_printf(&line, ", by %s", node_text(step, "algorithm"));
        say("%s", must_text(&line));
        bytes_free(&line);
    }
}
