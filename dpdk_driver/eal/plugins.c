#include "dpdk_driver/eal/plugins.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_mempool.h>

#include "dpdk_driver/base/allocate.h"

/* Debian's DPDK brings about 300. Any past the limit count as in use. */
#define MOST_LIBRARIES 1024

enum use {
    UNKNOWN,
    IDLE,
    NEEDED,
};

struct library {
    const char *name; /* without its folder; empty for the program */
    uintptr_t base;
    const ElfW(Phdr) * segments;
    int segment_count;
    uintptr_t start; /* of its first page */
    uintptr_t end;
    enum use use;
};

struct rj_plugins {
    int count;
    struct library libraries[MOST_LIBRARIES];
};

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

static int add_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct rj_plugins *plugins = context;
    const char *slash = strrchr(info->dlpi_name, '/');
    struct library *library = &plugins->libraries[plugins->count++];
    *library = (struct library){
        .name = slash != NULL ? slash + 1 : info->dlpi_name,
        .base = info->dlpi_addr,
        .segments = info->dlpi_phdr,
        .segment_count = info->dlpi_phnum,
    };
    /* Loaded segments are listed in the order of their addresses. */
    for (int index = 0; index < library->segment_count; index++) {
        const ElfW(Phdr) *segment = &library->segments[index];
        if (segment->p_type == PT_LOAD) {
            uintptr_t start = library->base + segment->p_vaddr;
            library->start = library->end == 0 ? page_of(start) : library->start;
            library->end = start + segment->p_memsz;
        }
    }
    return plugins->count == MOST_LIBRARIES;
}

static bool holds(const struct library *library, uintptr_t address)
{
    return address >= library->start && address < library->end;
}

/* NULL for a program that is linked statically. */
static const ElfW(Dyn) * dynamic_section(const struct library *library)
{
    for (int index = 0; index < library->segment_count; index++) {
        if (library->segments[index].p_type == PT_DYNAMIC) {
            return (const ElfW(Dyn) *)(library->base + library->segments[index].p_vaddr);
        }
    }
    return NULL;
}

/* The string at an offset in the library's table, whose address the loader may have adjusted. */
static const char *string_of(const struct library *library, uintptr_t offset)
{
    const ElfW(Dyn) *entry = dynamic_section(library);
    while (entry->d_tag != DT_STRTAB) {
        entry++;
    }
    uintptr_t table = entry->d_un.d_ptr;
    return (const char *)(table < library->base ? table + library->base : table) + offset;
}

/* A library is asked for as "libx.so.1", and its file may be "libx.so.1.2". */
static bool is_called(const struct library *library, const char *name)
{
    size_t length = strlen(name);
    return strncmp(library->name, name, length) == 0 &&
           (library->name[length] == '\0' || library->name[length] == '.');
}

/* Raises its use, and that of all that it needs. */
/* NOLINTNEXTLINE(misc-no-recursion): no library is entered twice for one use. */
static void mark(struct rj_plugins *plugins, struct library *library, enum use use)
{
    if (library->use >= use) {
        return;
    }
    library->use = use;
    const ElfW(Dyn) *entry = dynamic_section(library);
    for (; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        const char *name = entry->d_tag == DT_NEEDED ? string_of(library, entry->d_un.d_val) : NULL;
        for (int index = 0; name != NULL && index < plugins->count; index++) {
            if (is_called(&plugins->libraries[index], name)) {
                mark(plugins, &plugins->libraries[index], use);
            }
        }
    }
}

static void mark_needed(struct rj_plugins *plugins, uintptr_t address)
{
    for (int index = 0; index < plugins->count; index++) {
        if (holds(&plugins->libraries[index], address)) {
            mark(plugins, &plugins->libraries[index], NEEDED);
        }
    }
}

static void mark_pool(struct rte_mempool *pool, void *plugins)
{
    mark_needed(plugins, (uintptr_t)rte_mempool_get_ops(pool->ops_index)->dequeue);
}

struct rj_plugins *rj_plugins_survey(void)
{
    struct rj_plugins *plugins = RJ_NEW(struct rj_plugins);
    if (plugins == NULL) {
        return NULL;
    }
    dl_iterate_phdr(add_library, plugins);
    for (int index = 0; index < plugins->count; index++) {
        if (strncmp(plugins->libraries[index].name, "librte_", strlen("librte_")) == 0) {
            mark(plugins, &plugins->libraries[index], IDLE);
        }
    }
    /* What is left is the program, and whatever else it has loaded. */
    for (int index = 0; index < plugins->count; index++) {
        if (plugins->libraries[index].use == UNKNOWN) {
            mark(plugins, &plugins->libraries[index], NEEDED);
        }
    }
    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
        struct rte_eth_dev_info info;
        if (rte_eth_dev_is_valid_port(id) && rte_eth_dev_info_get(id, &info) == 0) {
            /* A memif client has no burst function until it has found its server. */
            mark_needed(plugins, (uintptr_t)rte_dev_driver(info.device));
            mark_needed(plugins, (uintptr_t)rte_eth_fp_ops[id].rx_pkt_burst);
        }
    }
    rte_mempool_walk(mark_pool, plugins);
    return plugins;
}

bool rj_plugins_is_idle(const struct rj_plugins *plugins, uintptr_t address)
{
    for (int index = 0; index < plugins->count; index++) {
        if (plugins->libraries[index].use == IDLE && holds(&plugins->libraries[index], address)) {
            return true;
        }
    }
    return false;
}

static void shed(const struct library *library)
{
    /* Backwards, since the list of segments lies in the first one. */
    for (int index = library->segment_count - 1; index >= 0; index--) {
        const ElfW(Phdr) *segment = &library->segments[index];
        uintptr_t start = library->base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) == 0) {
            madvise((void *)page_of(start), start - page_of(start) + segment->p_filesz,
                    MADV_DONTNEED);
        }
    }
}

void rj_plugins_shed_idle(const struct rj_plugins *plugins)
{
    for (int index = 0; index < plugins->count; index++) {
        if (plugins->libraries[index].use == IDLE) {
            shed(&plugins->libraries[index]);
        }
    }
}
