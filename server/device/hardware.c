#include "device/hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/util.h"

enum {
    PCI_CLASS_DISPLAY = 3,
    MAX_DEVICE_FILES = 3
};

/* Other makers' display chips, such as a server's console, do not compute. */
static const struct gpu_vendor {
    uint32_t id;
    const char *name;
    const char *kernel_driver; /* where only one will do */
    struct {
        const char *folder, *pattern;
    } files[MAX_DEVICE_FILES];
    const char *files_mend, *package;
} vendors[] = {
    {
        .id = 0x10DE,
        .name = "NVIDIA",
        .kernel_driver = "nvidia",
        .files = {{"/dev", "nvidiactl"}, {"/dev", "nvidia[0-9]*"}, {"/dev", "nvidia-uvm"}},
        .files_mend = "as root, run nvidia-modprobe -c 255 -c 0 and nvidia-modprobe -u -c 0, or "
                      "start the container with --gpus all",
        .package = "nvidia-opencl-icd",
    },
    {
        .id = 0x1002,
        .name = "AMD",
        .files = {{"/dev/dri", "renderD*"}},
        .files_mend = "a container needs --device /dev/dri --device /dev/kfd",
        .package = "rocm-opencl-icd",
    },
    {
        .id = 0x8086,
        .name = "Intel",
        .files = {{"/dev/dri", "renderD*"}},
        .files_mend = "a container needs --device /dev/dri",
        .package = "intel-opencl-icd",
    },
};

struct gpu_card {
    const struct gpu_vendor *vendor;
    char name[64];
    char kernel_driver[64]; /* empty if none has taken it */
};

/* 0 if it cannot be read. */
static uint32_t read_number(int bus, const char *address, const char *property)
{
    char path[PATH_MAX];
    struct bytes text = {0};
    struct error ignored;
    snprintf(path, sizeof path, "%s/%s", address, property);
    uint32_t number = file_slurp(bus, path, &text, &ignored) ? strtoul(text.data, NULL, 16) : 0;
    bytes_free(&text);
    return number;
}

static bool read_card(int bus, const char *address, struct gpu_card *card)
{
    if (read_number(bus, address, "class") >> 16 != PCI_CLASS_DISPLAY)
        return false;
    uint32_t id = read_number(bus, address, "vendor");
    *card = (struct gpu_card){0};
    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        if (vendors[i].id == id)
            card->vendor = &vendors[i];
    }
    if (!card->vendor)
        return false;

    char path[PATH_MAX], target[PATH_MAX] = "";
    snprintf(card->name, sizeof card->name, "%s GPU at %.32s", card->vendor->name, address);
    snprintf(path, sizeof path, "%s/driver", address);
    if (readlinkat(bus, path, target, sizeof target - 1) > 0)
        snprintf(card->kernel_driver, sizeof card->kernel_driver, "%.63s", basename(target));
    return true;
}

static size_t find_cards(struct gpu_card cards[DEVICE_MAX_COUNT])
{
    size_t count = 0;
    int bus = open("/sys/bus/pci/devices", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (bus < 0)
        return 0;
    char **addresses = file_list(bus, ".");
    for (char **address = addresses; address && *address && count < DEVICE_MAX_COUNT; address++)
        count += read_card(bus, *address, &cards[count]);
    free(addresses);
    close(bus);
    return count;
}

/* 0 if some file of this pattern may be read and written; else why not, as an errno. */
static int try_files(const char *path, const char *pattern)
{
    int cause = ENOENT, folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno;
    char **names = file_list(folder, ".");
    for (char **name = names; name && *name && cause; name++) {
        if (fnmatch(pattern, *name, 0) == 0)
            cause = faccessat(folder, *name, R_OK | W_OK, 0) == 0 ? 0 : errno;
    }
    free(names);
    close(folder);
    return cause;
}

static bool has_kernel_driver(const struct gpu_card *card, struct unused_devices *unused)
{
    const char *wanted = card->vendor->kernel_driver;
    if (!card->kernel_driver[0])
        unused_note(unused, card->name, "no kernel driver has taken it; install and load %s's",
                    card->vendor->name);
    else if (wanted && strcmp(card->kernel_driver, wanted) != 0)
        unused_note(unused, card->name, "the kernel driver %s has it, and OpenCL needs %s",
                    card->kernel_driver, wanted);
    else
        return true;
    return false;
}

static bool has_device_files(const struct gpu_card *card, struct unused_devices *unused)
{
    const struct gpu_vendor *vendor = card->vendor;
    for (size_t i = 0; i < MAX_DEVICE_FILES && vendor->files[i].folder; i++) {
        const char *folder = vendor->files[i].folder, *pattern = vendor->files[i].pattern;
        int cause = try_files(folder, pattern);
        if (cause == ENOENT)
            unused_note(unused, card->name, "%s/%s is missing; %s", folder, pattern,
                        vendor->files_mend);
        else if (cause)
            unused_note(unused, card->name,
                        "cannot use %s/%s: %s; put clerkd's user in the groups video and render",
                        folder, pattern, strerror(cause));
        if (cause)
            return false;
    }
    return true;
}

static void explain(const struct gpu_card *card, struct unused_devices *unused)
{
    if (has_kernel_driver(card, unused) && has_device_files(card, unused))
        unused_note(unused, card->name,
                    "no registered OpenCL driver offers it; install one, such as %s, and check "
                    "OCL_ICD_VENDORS and any variable that hides GPUs",
                    card->vendor->package);
}

static void note_hidden_of(const struct gpu_vendor *vendor, size_t offered,
                           const struct gpu_card *cards, size_t card_count,
                           struct unused_devices *unused)
{
    size_t present = 0;
    for (const struct gpu_card *card = cards; card < cards + card_count; card++) {
        present += card->vendor == vendor;
        if (card->vendor == vendor && offered == 0)
            explain(card, unused);
    }
    /* OpenCL 1.2 does not say where a device is, so these cannot be told from the rest. */
    if (offered > 0 && offered < present) {
        char name[64];
        snprintf(name, sizeof name, "%zu of the %zu %s GPUs", present - offered, present,
                 vendor->name);
        unused_note(unused, name,
                    "the OpenCL driver offers only %zu; a container, a missing device file or a "
                    "variable such as CUDA_VISIBLE_DEVICES can hide the others",
                    offered);
    }
}

void hardware_note_hidden(const uint32_t *offered, size_t offered_count,
                          struct unused_devices *unused)
{
    struct gpu_card cards[DEVICE_MAX_COUNT];
    size_t card_count = find_cards(cards);
    for (const struct gpu_vendor *vendor = vendors; vendor < vendors + COUNT_OF(vendors);
         vendor++) {
        size_t count = 0;
        for (size_t i = 0; i < offered_count; i++)
            count += offered[i] == vendor->id;
        note_hidden_of(vendor, count, cards, card_count, unused);
    }
}

void hardware_note_all(const char *reason, struct unused_devices *unused)
{
    struct gpu_card cards[DEVICE_MAX_COUNT];
    size_t count = find_cards(cards);
    for (size_t i = 0; i < count; i++)
        unused_note(unused, cards[i].name, "%s", reason);
}
