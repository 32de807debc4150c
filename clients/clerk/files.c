#include "files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "path.h"

static const char *const formats[] = {"csv", "json", "npy", "raw", "parquet", "arrow"};

enum outcome files_take_options(struct arguments *arguments, struct bytes *query)
{
    for (const struct flag *flag; (flag = arguments_take(arguments, "read"));) {
        const char *equals = flag->value ? strchr(flag->value, '=') : NULL;
        if (!equals)
            return complain(OUTCOME_REFUSED, "--read takes NAME=VALUE, as in --read header=true");
        char *name = must(strndup(flag->value, equals - flag->value));
        path_add_query(query, name, equals + 1);
        free(name);
    }
    return OUTCOME_OK;
}

enum outcome files_upload(struct session *session, const struct upload *upload, cJSON **description)
{
    const char *file = upload->file, *name = upload->name;
    bool is_stdin = strcmp(file, "-") == 0;
    struct call call = {
        .method = name && !upload->appends ? "PUT" : "POST",
        .upload = is_stdin ? stdin : fopen(file, "r"),
        .appends = upload->appends,
        .label = is_stdin ? "standard input" : file,
    };
    if (!call.upload)
        return complain(OUTCOME_LOCAL, "cannot read %s: %s", file, strerror(errno));
    struct bytes path = path_of("arrays", name ? name : "");
    bytes_printf(&path, "%s%s", upload->appends ? "/append" : "", must_text(upload->query));
    call.path = must_text(&path);
    enum outcome outcome = session_call(session, &call, description);
    const cJSON *warning, *warnings = node_at(*description, "warnings");
    cJSON_ArrayForEach (warning, warnings)
        say("warning: %s: %s", call.label, cJSON_IsString(warning) ? warning->valuestring : "");
    if (warnings && warnings->child)
        say("--read NAME=VALUE sets such an option");
    if (!is_stdin)
        fclose(call.upload);
    bytes_free(&path);
    return outcome;
}

static const char *known_format(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++) {
        if (strcasecmp(name, formats[i]) == 0)
            return formats[i];
    }
    return NULL;
}

static const char *implied_format(const struct destination *destination)
{
    const char *dot = strrchr(destination->path, '.');
    if (destination->is_folder)
        return "npy";
    if (strcmp(destination->path, "-") == 0)
        return "csv";
    if (dot && strcasecmp(dot, ".arrows") == 0) /* Arrow's own ending for a stream */
        return "arrow";
    return dot ? dot + 1 : NULL;
}

enum outcome files_take_destination(struct arguments *arguments, struct destination *destination)
{
    const char *format = destination->format;
    struct stat status;
    enum outcome outcome = arguments_text(arguments, "save", &destination->path);
    const char *path = destination->path;
    if (outcome || !path || (outcome = arguments_text(arguments, "format", &format)))
        return outcome;
    destination->is_folder =
        path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
    destination->format = known_format(format ? format : implied_format(destination));
    if (destination->format)
        return OUTCOME_OK;
    return complain(OUTCOME_REFUSED,
                    "the format must be parquet, arrow, csv, json, npy or raw: end the file's name "
                    "in one, or give it with --format");
}

static enum outcome save(struct session *session, const char *ref, const char *format,
                         const char *file)
{
    struct bytes path = path_of("arrays", ref);
    bytes_printf(&path, "/data?format=%s", format);
    enum outcome outcome =
        session_call(session, &(struct call){"GET", must_text(&path), .save = file}, NULL);
    bytes_free(&path);
    return outcome;
}

static enum outcome save_in_folder(struct session *session, const char *ref, const char *name,
                                   const struct destination *folder)
{
    if (strchr(name, '/'))
        return complain(OUTCOME_LOCAL, "\"%s\" cannot name a file; download it with -o FILE", ref);
    if (mkdir(folder->path, 0777) != 0 && errno != EEXIST)
        return complain(OUTCOME_LOCAL, "cannot make %s: %s", folder->path, strerror(errno));
    char *file = must_format("%s/%s.%s", folder->path, name, folder->format);
    enum outcome outcome = save(session, ref, folder->format, file);
    free(file);
    return outcome;
}

static enum outcome save_columns(struct session *session, const cJSON *description,
                                 const struct destination *folder)
{
    const char *id = node_text(description, "id");
    const cJSON *columns = node_at(description, "columns");
    enum outcome outcome = columns ? OUTCOME_OK : save_in_folder(session, id, id, folder);
    for (const cJSON *column = columns ? columns->child : NULL; column && !outcome;
         column = column->next) {
        char *ref = must_format("%s:%s", id, node_text(column, "name"));
        outcome = save_in_folder(session, ref, node_text(column, "name"), folder);
        free(ref);
    }
    return outcome;
}

enum outcome files_download(struct session *session, const char *ref,
                            const struct destination *destination)
{
    if (!destination->is_folder)
        return save(session, ref, destination->format, destination->path);
    struct bytes path = path_of("arrays", ref);
    cJSON *description;
    enum outcome outcome = session_ask(session, "GET", &description, "%s", must_text(&path));
    if (!outcome)
        outcome = save_columns(session, description, destination);
    cJSON_Delete(description);
    bytes_free(&path);
    return outcome;
}
