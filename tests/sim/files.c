#include "tests/sim/files.h"

#include <stdlib.h>
#include <string.h>

#include "dpdk_driver/base/allocate.h"

struct sim_file *sim_file_create(struct sim_world *world, const char *path, int64_t length)
{
    SIM_REQUIRE(world, sim_file_open(world, path) == NULL, "%s is made twice", path);
    struct sim_file *file = rj_allocate(sizeof(*file) + strlen(path) + 1);
    memcpy(file->path, path, strlen(path) + 1);
    file->mapping = (struct rj_mapping){rj_allocate_lines((size_t)length), length};
    file->users = 1;
    file->is_linked = true;
    rj_list_append(&world->files, &file->link);
    return file;
}

struct sim_file *sim_file_open(struct sim_world *world, const char *path)
{
    RJ_LIST_EACH (file, &world->files, struct sim_file, link) {
        if (file->is_linked && strcmp(file->path, path) == 0) {
            file->users++;
            return file;
        }
    }
    return NULL;
}

struct sim_file *sim_file_at(struct sim_world *world, const void *memory)
{
    RJ_LIST_EACH (file, &world->files, struct sim_file, link) {
        if (file->mapping.memory == memory) {
            return file;
        }
    }
    sim_fail(world, "a file is closed that is not open");
}

void sim_file_close(struct sim_file *file)
{
    if (--file->users == 0) {
        rj_list_remove(&file->link);
        free(file->mapping.memory);
        free(file->locks);
        free(file);
    }
}

void sim_file_delete(struct sim_file *file)
{
    file->is_linked = false;
    sim_file_close(file);
}

void sim_files_save(struct sim_world *world, const char *path_prefix)
{
    RJ_LIST_EACH (file, &world->files, struct sim_file, link) {
        if (strncmp(file->path, path_prefix, strlen(path_prefix)) == 0) {
            size_t length = (size_t)file->mapping.length;
            file->saved = memcpy(rj_allocate(length), file->mapping.memory, length);
            file->users++;
        }
    }
}

bool sim_files_restore(struct sim_world *world)
{
    bool has_changed = false;
    RJ_LIST_EACH (file, &world->files, struct sim_file, link) {
        if (file->saved != NULL) {
            if (memcmp(file->mapping.memory, file->saved, (size_t)file->mapping.length) != 0) {
                has_changed = true;
                memcpy(file->mapping.memory, file->saved, (size_t)file->mapping.length);
            }
            free(file->saved);
            file->saved = NULL;
            sim_file_close(file);
        }
    }
    return has_changed;
}

void sim_files_sweep(struct sim_world *world, const char *path_prefix)
{
    RJ_LIST_EACH (file, &world->files, struct sim_file, link) {
        if (strncmp(file->path, path_prefix, strlen(path_prefix)) != 0) {
            continue;
        }
        bool is_kept = file->is_kept;
        file->is_kept = false;
        if (!is_kept && file->is_linked && strstr(file->path, ".logbuffer") != NULL) {
            sim_file_delete(file);
        }
    }
}
