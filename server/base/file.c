#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

bool file_write_at(int fd, const void *data, size_t length, uint64_t offset, struct error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t step = pwrite(fd, (const char *)data + done, length - done, (off_t)(offset + done));
        if (step < 0 && errno != EINTR)
            return error_errno(error, "cannot write to the data folder");
        done += (size_t)MAX(step, 0);
    }
    return true;
}

bool file_read_at(int fd, void *data, size_t length, uint64_t offset, struct error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t step = pread(fd, (char *)data + done, length - done, (off_t)(offset + done));
        if (step == 0)
            return error_set(error, ERROR_STORAGE, "a file in the data folder ends early");
        if (step < 0 && errno != EINTR)
            return error_errno(error, "cannot read from the data folder");
        done += (size_t)MAX(step, 0);
    }
    return true;
}

bool file_sync(int fd, struct error *error)
{
    return fsync(fd) == 0 || error_errno(error, "cannot sync to disk");
}

bool file_slurp(int folder, const char *path, struct bytes *out, struct error *error)
{
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "cannot open %s", path);
    ssize_t step = 0;
    for (char *end; (end = bytes_reserve(out, 64 * KIB));) {
        step = TEMP_FAILURE_RETRY(read(fd, end, 64 * KIB));
        if (step <= 0)
            break;
        bytes_resize(out, out->length + (size_t)step);
    }
    bool ok = step < 0 ? error_errno(error, "cannot read %s", path) : bytes_check(out, error);
    close(fd);
    return ok;
}

bool file_slurp_text(const char *path, struct bytes *out, struct error *error)
{
    if (!file_slurp(AT_FDCWD, path, out, error))
        return false;
    char *text = out->data;
    size_t length = 0;
    for (size_t at = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; at < out->length; at++) {
        if (text[at] != '\r')
            text[length++] = text[at];
        else if (text[at + 1] != '\n')
            text[length++] = '\n';
    }
    bytes_resize(out, length);
    return true;
}

static int enter_folder(int parent, const char *name)
{
    if (mkdirat(parent, name, 0700) == 0) {
        int synced = openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        bool ok = synced >= 0 && fsync(synced) == 0;
        if (synced >= 0)
            close(synced);
        if (!ok)
            return -1;
    } else if (errno != EEXIST) {
        return -1;
    }
    return openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int file_make_folder(const char *path, struct error *error)
{
    char *rest = NULL, *names = strdup(path);
    int at = names ? open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC) : -1;
    for (char *name = at < 0 ? NULL : strtok_r(names, "/", &rest); name && at >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        int parent = at;
        at = enter_folder(parent, name);
        close(parent);
    }
    int folder = at < 0 ? -1 : openat(at, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        error_fill_errno(error, "cannot make the folder %s", path);
    if (at >= 0)
        close(at);
    free(names);
    return folder;
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

char **file_list(int folder, const char *path)
{
    struct dirent **entries;
    int count = scandirat(folder, path, &entries, is_child, NULL);
    if (count < 0)
        return NULL;
    size_t pointer_bytes = ((size_t)count + 1) * sizeof(char *), text_bytes = 0;
    for (int i = 0; i < count; i++)
        text_bytes += strlen(entries[i]->d_name) + 1;
    char **names = malloc(pointer_bytes + text_bytes);
    if (names) {
        char *text = (char *)names + pointer_bytes;
        for (int i = 0; i < count; i++) {
            names[i] = text;
            text = stpcpy(text, entries[i]->d_name) + 1;
        }
        names[count] = NULL;
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return names;
}
