#include "node.h"

#include <stdio.h>
#include <string.h>

#include "base/utf8.h"
#include "outcome.h"

const cJSON *node_at(const cJSON *object, const char *path)
{
    char name[64];
    size_t length = strcspn(path, ".");
    snprintf(name, sizeof name, "%.*s", (int)length, path);
    const cJSON *member = cJSON_IsObject(object) ? json_member(object, name) : NULL;
    return path[length] ? node_at(member, path + length + 1) : member;
}

const char *node_text(const cJSON *object, const char *path)
{
    const cJSON *node = node_at(object, path);
    return node && node->valuestring ? node->valuestring : "";
}

bool node_is(const cJSON *object, const char *path, const char *text)
{
    return strcmp(node_text(object, path), text) == 0;
}

const cJSON *node_named(const cJSON *list, const char *name)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (node_is(item, "name", name))
            return item;
    }
    return NULL;
}

void node_put(struct bytes *out, const cJSON *node)
{
    if (cJSON_IsString(node))
        utf8_escape(out, node->valuestring, strlen(node->valuestring), false);
    else if (node)
        json_put_node(out, node);
}

void node_print(const cJSON *node)
{
    struct bytes line = {0};
    json_put_node(&line, node);
    puts(must_text(&line));
    bytes_free(&line);
}
