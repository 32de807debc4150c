#include "locals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/utf8.h"
#include "files.h"
#include "path.h"

struct local {
    cJSON *node; /* in the job: "FILE" or "FILE:COLUMN" until it is uploaded */
    char *file;
    cJSON *upload; /* its description, with the first input that names this file */
};

static bool is_file(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode));
}

static bool is_id(const char *text)
{
    size_t length = strcspn(text, ":");
    return (strncmp(text, "job_", 4) == 0 || strncmp(text, "arr_", 4) == 0) && length > 4 &&
           4 + strspn(text + 4, "0123456789") == length;
}

char *locals_find_file(const char *text)
{
    char *file = must(strdup(text));
    while (!is_id(file)) {
        char *colon = strrchr(file, ':');
        if (is_file(file))
            return file;
        if (!colon)
            break;
        *colon = '\0';
    }
    free(file);
    return NULL;
}

void locals_note(struct locals *locals, cJSON *input)
{
    const char *text = input->valuestring;
    char *file = locals_find_file(text);
    if (file) {
        locals->inputs =
            must(reallocarray(locals->inputs, locals->count + 1, sizeof(struct local)));
        locals->inputs[locals->count++] = (struct local){.node = input, .file = file};
    } else if (!is_id(text)) { /* in the wrong folder, an old upload must not pass for the file */
        say("there is no file \"%.*s\" here, so it is taken for an array on the daemon",
            (int)strcspn(text, ":"), text);
    }
}

bool locals_include(const struct locals *locals, const char *file)
{
    for (size_t i = 0; i < locals->count; i++) {
        if (strcmp(locals->inputs[i].file, file) == 0)
            return true;
    }
    return false;
}

static enum outcome upload_local(struct session *session, const struct locals *locals,
                                 struct local *local, const struct bytes *query)
{
    struct local *first = locals->inputs;
    while (strcmp(first->file, local->file) != 0)
        first++;
    struct upload upload = {.file = local->file, .query = query};
    enum outcome outcome = first == local ? files_upload(session, &upload, &local->upload) : 0;
    const char *column = local->node->valuestring + strlen(local->file);
    char *ref = must_format("%s%s", node_text(first->upload, "id"), column);
    must(cJSON_SetValuestring(local->node, ref));
    free(ref);
    return outcome;
}

enum outcome locals_upload(struct session *session, struct locals *locals,
                           const struct bytes *query)
{
    enum outcome outcome = OUTCOME_OK;
    for (size_t i = 0; !outcome && i < locals->count; i++)
        outcome = upload_local(session, locals, &locals->inputs[i], query);
    return outcome;
}

static enum outcome attach(struct session *session, const struct local *local, const cJSON *record)
{
    const char *slash = strrchr(local->file, '/'), *name = slash ? slash + 1 : local->file;
    struct bytes path = path_of("arrays", node_text(local->upload, "id"));
    bytes_puts(&path, "/attachment");
    path_add_query(&path, "job", node_text(record, "id"));
    if (strcmp(name, "-") != 0 && utf8_valid(name, strlen(name)))
        path_add_query(&path, "file", name);
    enum outcome outcome = session_ask(session, "PUT", NULL, "%s", must_text(&path));
    bytes_free(&path);
    return outcome;
}

void locals_hand_over(struct session *session, const struct locals *locals, const cJSON *record)
{
    for (size_t i = 0; i < locals->count; i++) {
        const struct local *local = &locals->inputs[i];
        if (!local->upload)
            continue;
        enum outcome outcome = record ? attach(session, local, record) : OUTCOME_REFUSED;
        if (outcome == OUTCOME_REFUSED)
            outcome =
                session_ask(session, "DELETE", NULL, "/arrays/%s", node_text(local->upload, "id"));
        if (outcome)
            return;
    }
}

void locals_free(struct locals *locals)
{
    for (size_t i = 0; i < locals->count; i++) {
        cJSON_Delete(locals->inputs[i].upload);
        free(locals->inputs[i].file);
    }
    free(locals->inputs);
}
