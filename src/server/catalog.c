#include "server/catalog.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "runs/choose.h"
#include "runs/walk.h"
#include "server/now.h"
#include "table/terminal.h"

enum {
    SCAN_GAP_MS = 1000,
    REST_PER_SCAN = 4 /* A large or slow folder is scanned a fifth of the time at most. */
};

typedef struct scan {
    px_catalog *catalog;
    px_inventory *found;
    px_pool scratch;
    px_table walk_messages;
    uint64_t files_digest;
} scan;

static uint64_t digest_text(uint64_t digest, const char *text) {
    return px_hash_pair(digest, px_hash_bytes(text, strlen(text)));
}

/* The change time also moves when a file is made readable, or replaced by an older copy. */
static uint64_t digest_file(uint64_t digest, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    const int64_t state[] = {(int64_t)status.st_ino, status.st_size, status.st_ctim.tv_sec,
                             status.st_ctim.tv_nsec};
    return px_hash_pair(digest_text(digest, path),
                        px_hash_bytes((const char *)state, sizeof state));
}

/* Listing files is much quicker than looking into each. */
static uint64_t digest_files(scan *work) {
    px_found_files files = px_walk(work->catalog->path, &work->scratch, &work->walk_messages);
    uint64_t digest = digest_file(0, work->catalog->path);
    PX_FOR_EACH (file, &files) {
        digest = digest_file(digest, file->path);
    }
    return digest;
}

static px_recording recording_of(px_inventory *inventory, const px_source *source) {
    uint64_t digest = (uint64_t)source->files.process;
    for (size_t i = 0; i < source->files.count; i++) {
        digest = digest_file(digest, source->files.paths[i]);
    }
    const char *key = px_pool_printf(&inventory->pool, "%016" PRIx64, digest);
    px_strings_add(&inventory->pool, &inventory->keys, key, strlen(key));
    inventory->digest = px_hash_pair(inventory->digest, digest);
    return (px_recording){*source, px_harmless(&inventory->pool, source->worker), key};
}

/* A folder's name stands for its latest run. */
static const char *name_run(px_inventory *inventory, const px_source *source, bool live) {
    const char *folder = *source->folder ? px_harmless(&inventory->pool, source->folder) : ".";
    if (source->run < source->run_count) {
        return px_pool_printf(&inventory->pool, "%s (run %u)", folder, source->run);
    }
    if (live && source->run > 1) {
        px_table_note(
            &inventory->messages,
            "%s holds %u runs; the earlier ones are in the list of runs, by their numbers",
            *source->folder ? folder : "the folder", source->run_count);
    }
    return folder;
}

static void group_by_run(px_inventory *inventory, const px_sources *sources, bool live) {
    px_pool *pool = &inventory->pool;
    px_recording *recordings = PX_NEW(pool, px_recording, sources->count);
    for (size_t i = 0; i < sources->count; i++) {
        const px_source *source = &sources->items[i];
        recordings[i] = recording_of(inventory, source);
        if (!i || !px_equal(source->folder, source[-1].folder) || source->run != source[-1].run) {
            PX_PUSH(pool, &inventory->runs,
                    (px_folder){name_run(inventory, source, live), &recordings[i], 0});
        }
        PX_LAST(&inventory->runs).count++;
    }
}

static px_status take_inventory(void *context, px_error *error) {
    scan *work = context;
    px_catalog *catalog = work->catalog;
    work->files_digest = digest_files(work);
    if (catalog->current && work->files_digest == catalog->files_digest) {
        return PX_OK;
    }
    px_inventory *found = work->found = calloc(1, sizeof *found);
    if (!found) {
        return px_fail(error, PX_ERROR_LIMIT, "out of memory");
    }
    found->holders = 1;
    px_sources sources = {0};
    px_status status =
        px_find_sources(catalog->path, &found->pool, &sources, &found->messages, error);
    if (status == PX_OK && catalog->choice && sources.count) {
        status =
            px_choose_sources(&sources, catalog->choice, &found->pool, &found->messages, error);
        if (status == PX_OK && catalog->choice->rank) {
            const px_read_options options = {.threads = catalog->choice->threads,
                                             .budget = catalog->budget};
            status = px_drop_other_ranks(&sources, catalog->choice->rank, &options, error);
        }
    }
    if (status != PX_OK && catalog->choice) {
        return status == PX_ERROR_USAGE ? px_error_wrap(error, status, "%s", catalog->path)
                                        : status;
    }
    if (status != PX_OK) { /* The job may be yet to make the folder, or to finish the file. */
        px_table_warn(&found->messages, "%s", error->message);
    }
    group_by_run(found, &sources, !catalog->choice);
    PX_FOR_EACH (note, &found->messages.notes) {
        found->digest = digest_text(found->digest, note->text);
    }
    return PX_OK;
}

static void publish(px_catalog *catalog, px_inventory *found) {
    px_inventory *old = catalog->current;
    /* It starts from the time, so that a page that outlives a server sees the next one as news. */
    found->revision = old ? old->revision + (old->digest != found->digest) : (uint64_t)px_now_ms();
    pthread_mutex_lock(&catalog->lock);
    catalog->current = found;
    pthread_mutex_unlock(&catalog->lock);
    for (size_t i = 0; old && i < old->keys.entries.count; i++) {
        const px_string_entry *key = &old->keys.entries.items[i];
        if (px_strings_find(&found->keys, key->text, key->size) == PX_NONE) {
            px_cache_forget(catalog->cache, key->text);
        }
    }
    px_inventory_release(old);
}

static px_status scan_now(px_catalog *catalog, px_error *error) {
    int64_t start = px_now_ms();
    scan work = {.catalog = catalog};
    px_status status = px_guard(take_inventory, &work, error);
    px_pool_clear(&work.scratch);
    px_pool_clear(&work.walk_messages.pool);
    if (status == PX_OK && work.found) {
        catalog->files_digest = work.files_digest;
        publish(catalog, work.found);
    } else {
        px_inventory_release(work.found);
    }
    int64_t end = px_now_ms();
    catalog->next_scan_ms = PX_MAX(start + SCAN_GAP_MS, end + REST_PER_SCAN * (end - start));
    return status;
}

px_status px_catalog_open(px_catalog *catalog, px_error *error) {
    pthread_mutex_init(&catalog->lock, NULL);
    pthread_mutex_init(&catalog->scan_lock, NULL);
    struct stat status;
    if (px_equal(catalog->path, "-") || (stat(catalog->path, &status) == 0 &&
                                         !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))) {
        return px_fail(error, PX_ERROR_USAGE,
                       "%s: the viewer needs a file or a folder, which it can read again",
                       catalog->path);
    }
    return scan_now(catalog, error);
}

void px_catalog_close(px_catalog *catalog) {
    px_inventory_release(catalog->current);
    pthread_mutex_destroy(&catalog->lock);
    pthread_mutex_destroy(&catalog->scan_lock);
}

px_status px_catalog_refresh(px_catalog *catalog, px_error *error) {
    if (catalog->choice || pthread_mutex_trylock(&catalog->scan_lock) != 0) {
        return PX_OK;
    }
    px_status status = px_now_ms() >= catalog->next_scan_ms ? scan_now(catalog, error) : PX_OK;
    pthread_mutex_unlock(&catalog->scan_lock);
    return status;
}

px_inventory *px_catalog_hold(px_catalog *catalog) {
    pthread_mutex_lock(&catalog->lock);
    px_inventory *current = catalog->current;
    current->holders++;
    pthread_mutex_unlock(&catalog->lock);
    return current;
}

void px_inventory_release(px_inventory *inventory) {
    if (inventory && --inventory->holders == 0) {
        px_pool_clear(&inventory->pool);
        px_pool_clear(&inventory->messages.pool);
        free(inventory);
    }
}
