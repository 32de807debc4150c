/*
 * Each field's type in /kinds says how its flag becomes JSON; the daemon judges the values. Nothing
 * is uploaded until all the flags have been read.
 */
#include "submit.h"

#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "steps.h"

struct draft {
    struct arguments *arguments;
    cJSON *job;
    struct locals locals;
};

static bool looks_like_json(const char *text)
{
    return text[0] == '[' || text[0] == '{';
}

static bool names_file(const char *text)
{
    char *file = locals_find_file(text);
    bool found = file;
    free(file);
    return found;
}

/* These three and read_value give NULL after complaining. */
static cJSON *read_json(const char *name, const char *text)
{
    struct error error;
    cJSON *node = json_parse(text, strlen(text), NODE_MAX_DEPTH, &error);
    if (!node)
        say("%s: %s", arguments_spell(name).text, error.message);
    return node;
}

static cJSON *read_input(struct draft *draft, const char *name, const char *text)
{
    if (looks_like_json(text) && !names_file(text))
        return read_json(name, text);
    cJSON *node = must(cJSON_CreateString(text));
    locals_note(&draft->locals, node);
    return node;
}

static cJSON *read_boolean(const char *name, const char *text)
{
    if (!text || strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return must(cJSON_CreateBool(!text || text[0] == 't'));
    say("%s takes true, false or no value", arguments_spell(name).text);
    return NULL;
}

static cJSON *split_at_commas(const char *text)
{
    cJSON *list = must(cJSON_CreateArray());
    char *copy = must(strdup(text));
    for (char *rest = copy; rest;)
        cJSON_AddItemToArray(list, must(cJSON_CreateString(strsep(&rest, ","))));
    free(copy);
    return list;
}

static cJSON *read_value(struct draft *draft, const cJSON *field, const char *text)
{
    const char *name = node_text(field, "name");
    if (node_is(field, "type", "boolean"))
        return read_boolean(name, text);
    if (!text) {
        say("%s needs a value", arguments_spell(name).text);
        return NULL;
    }
    size_t length = strlen(text);
    if (kinds_takes_input(field))
        return read_input(draft, name, text);
    if (node_is(field, "type", "text") || node_is(field, "type", "expression"))
        return must(cJSON_CreateString(text));
    if (looks_like_json(text))
        return read_json(name, text);
    if (node_is(field, "type", "choices") && strchr(text, ','))
        return split_at_commas(text);
    /* A word for a JSON field is a name, and a file without a header has numbers for those. */
    bool is_number = !node_is(field, "type", "json") && length > 0 &&
                     json_number_length(text, text + length) == length;
    return must(is_number ? cJSON_CreateRaw(text) : cJSON_CreateString(text));
}

/* The length of the NAME in NAME=INPUT, or 0. A file's name may hold an = too. */
static size_t column_name_length(const char *text)
{
    size_t length = text ? strcspn(text, "=:") : 0;
    bool is_named = length && text[length] == '=' && !names_file(text) && !looks_like_json(text);
    return is_named ? length : 0;
}

static bool add(cJSON *object, const char *name, cJSON *value)
{
    return value && must(cJSON_AddItemToObject(object, name, value) ? value : NULL);
}

/* Reads this flag and the others of its name, each NAME=INPUT. */
static bool read_columns(struct draft *draft, const struct flag *flag, cJSON *columns)
{
    for (; flag; flag = arguments_take(draft->arguments, flag->name)) {
        size_t length = column_name_length(flag->value);
        if (length == 0) {
            say("give each column as %s NAME=INPUT", arguments_spell(flag->name).text);
            return false;
        }
        char *name = must(strndup(flag->value, length));
        bool ok = add(columns, name, read_input(draft, flag->name, flag->value + length + 1));
        free(name);
        if (!ok)
            return false;
    }
    return true;
}

/* The length of the NAME in NAME=TEXT, or 0. The = of a comparison is not that one. */
static size_t word_name_length(const cJSON *word)
{
    const char *text = cJSON_IsString(word) ? word->valuestring : "";
    size_t length = strcspn(text, "=<>!");
    return text[length] == '=' && text[length + 1] != '=' ? length : 0;
}

/* A word without a name is its own. Deletes the list. */
static cJSON *name_words(cJSON *list)
{
    const cJSON *word;
    cJSON *object = must(cJSON_CreateObject());
    cJSON_ArrayForEach (word, list) {
        const char *text = word->valuestring;
        size_t length = word_name_length(word);
        char *name = must(strndup(text, length ? length : strlen(text)));
        must(cJSON_AddStringToObject(object, name, length ? text + length + 1 : text));
        free(name);
    }
    cJSON_Delete(list);
    return object;
}

/* Reads this flag and the others of its name. Several make a list, and NAME=TEXT an object. */
static bool read_words(struct draft *draft, const cJSON *field, const struct flag *flag)
{
    const char *name = node_text(field, "name");
    cJSON *list = must(cJSON_CreateArray());
    bool has_names = false, are_texts = true;
    for (; flag; flag = arguments_take(draft->arguments, name)) {
        cJSON *word = read_value(draft, field, flag->value);
        if (!cJSON_AddItemToArray(list, word)) {
            cJSON_Delete(list);
            return false;
        }
        has_names |= word_name_length(word) > 0;
        are_texts &= cJSON_IsString(word);
    }
    if (has_names && are_texts)
        return add(draft->job, name, name_words(list));
    if (cJSON_GetArraySize(list) > 1)
        return add(draft->job, name, list);
    cJSON *word = cJSON_DetachItemFromArray(list, 0);
    cJSON_Delete(list);
    return add(draft->job, name, word);
}

static bool read_field(struct draft *draft, const cJSON *field)
{
    const char *name = node_text(field, "name");
    const struct flag *flag = arguments_take(draft->arguments, name);
    bool is_either = kinds_takes_one_or_several(field);
    if (!flag)
        return true;
    if (is_either
            ? column_name_length(flag->value) > 0
            : node_is(field, "type", "columns") && !(flag->value && looks_like_json(flag->value))) {
        cJSON *object = must(cJSON_AddObjectToObject(draft->job, name));
        return read_columns(draft, flag,
                            is_either ? must(cJSON_AddObjectToObject(object, "columns")) : object);
    }
    if (node_is(field, "type", "json"))
        return read_words(draft, field, flag);
    if (!arguments_take(draft->arguments, name))
        return add(draft->job, name, read_value(draft, field, flag->value));
    say("%s may be given only once%s", arguments_spell(name).text,
        is_either ? ", or each time as NAME=INPUT" : "");
    return false;
}

static enum outcome read_steps(struct draft *draft, const struct kinds *kinds)
{
    const char *text = NULL;
    cJSON *steps = NULL;
    enum outcome outcome = arguments_text(draft->arguments, "steps", &text);
    if (!outcome && text)
        outcome = steps_read(kinds, text, &draft->locals, &steps);
    add(draft->job, "steps", steps);
    return outcome;
}

static enum outcome read_flags(struct session *session, struct draft *draft, uint64_t *shown_rows)
{
    const struct arguments *arguments = draft->arguments;
    struct kinds kinds;
    enum outcome outcome = kinds_fetch(session, arguments->operands[0], &kinds);
    must(cJSON_AddStringToObject(draft->job, "kind", arguments->operands[0]));
    for (const cJSON *field = NULL; !outcome && (field = kinds_next_field(&kinds, field));) {
        if (kinds_takes_steps(field))
            outcome = read_steps(draft, &kinds);
        else if (!read_field(draft, field))
            outcome = OUTCOME_REFUSED;
    }
    cJSON_Delete(kinds.answer);
    if (!outcome && shown_rows)
        outcome = arguments_count(draft->arguments, "limit", shown_rows);
    char *topic = must_format("%s %s", arguments->command, arguments->operands[0]);
    outcome = outcome ? outcome : arguments_finish(arguments, topic);
    free(topic);
    return outcome;
}

static enum outcome post(struct session *session, const cJSON *job, cJSON **record)
{
    struct bytes body = {0};
    if (interrupt_pending())
        return OUTCOME_INTERRUPTED;
    json_put_node(&body, job);
    enum outcome outcome =
        session_call(session, &(struct call){"POST", "/jobs", must_text(&body)}, record);
    bytes_free(&body);
    return outcome;
}

enum outcome submit_job(struct session *session, struct arguments *arguments, uint64_t *shown_rows,
                        cJSON **record)
{
    struct draft draft = {.arguments = arguments, .job = must(cJSON_CreateObject())};
    struct bytes query = {0};
    *record = NULL;
    enum outcome outcome = files_take_options(arguments, &query);
    if (!outcome)
        outcome = read_flags(session, &draft, shown_rows);
    if (!outcome)
        outcome = locals_upload(session, &draft.locals, &query);
    if (!outcome)
        outcome = post(session, draft.job, record);
    if (outcome != OUTCOME_UNREACHABLE)
        locals_hand_over(session, &draft.locals, *record);
    locals_free(&draft.locals);
    cJSON_Delete(draft.job);
    bytes_free(&query);
    return outcome;
}
