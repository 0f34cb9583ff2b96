#include "record/space.h"

#include "base/macros.h"
#include "journal/seal.h"
#include "record/file.h"
#include "record/pages.h"
#include "record/reuse.h"
#include "record/ring.h"
#include "record/sealing.h"

#include <string.h>
#include <sys/mman.h>

/* Chunks and windows start small and grow with use: a short thread or a short recording costs
 * little space, and a long one few system calls. */
enum {
    FIRST_CHUNK = 512,
    CHUNK_DOUBLINGS = 7,
    LARGEST_WINDOW = 2 << 20,
    MOST_AHEAD = 8 << 20,
    MOST_REMNANTS = 64,
    FEWEST_USEFUL_SLOTS = 4,
};

static px_window *windows; /* All that are mapped, oldest first. */
static px_window *current; /* The first of those to carve, each of which holds a reference. */
static px_window *unused;  /* Spare descriptors. */
static px_window *batches; /* Pages of descriptors, which stay. The first of each links them. */
static size_t spent_count; /* Mapped windows with no reference. */
static bool ahead_refused; /* The disk or a limit said no; writers now ask for themselves. */
static px_piece remnants[MOST_REMNANTS]; /* The unused ends of chunks that were given up. */
static size_t remnant_count;
static struct {
    size_t made, permanent;
    bool complete; /* The ring has all that it will get. */
} slots;

static size_t batch_size(void) {
    return px_page_size() / sizeof(px_window);
}

static px_window *new_descriptor(void) {
    px_window *batch = unused ? NULL : px_pages_new(px_page_size());
    if (batch) {
        batch->next = batches;
        __atomic_store_n(&batches, batch, __ATOMIC_RELEASE);
        for (size_t i = 1; i < batch_size(); i++) {
            batch[i].next = unused;
            unused = &batch[i];
        }
    }
    return unused;
}

/* The list of windows may be changing, but not the window that this thread is using. */
__attribute__((no_sanitize("thread"))) bool px_space_mend(const void *address) {
    for (px_window *batch = __atomic_load_n(&batches, __ATOMIC_ACQUIRE); batch;
         batch = batch->next) {
        for (size_t i = 1; i < batch_size(); i++) {
            if (px_pages_mend(batch[i].bytes, batch[i].size, address)) {
                return true;
            }
        }
    }
    return false;
}

static char *map_fresh(size_t least, uint64_t *offset, size_t *size, px_cutoff *cutoff) {
    /* A process that leaves by _exit() cannot give back what it has not used. */
    *size = PX_MIN(px_header->size / (px_reuse_has_begun() ? 16 : 4), LARGEST_WINDOW);
    *size = PX_MAX(*size, px_file_stride());
    /* Near the maximum size, leave the other processes their share. */
    *size = PX_MIN(*size, px_file_allowance() / (px_reuse_has_begun() ? 16 : 4));
    least =
        px_round_up(PX_MAX(least, px_reuse_has_begun() ? PX_SMALLEST_REUSABLE : 1), px_file_unit());
    *size = PX_MAX(px_round_up(*size, px_file_unit()), least);
    *offset = px_file_size();
    return px_file_grow(size, least, cutoff);
}

/* Unless it is for one lasting chunk, the window joins those that are to be carved. */
static px_window *map_window(size_t least, bool is_for_one, px_cutoff *cutoff) {
    *cutoff = PX_CUTOFF_ERROR;
    px_window *window = new_descriptor();
    if (!window) {
        return NULL;
    }
    px_reuse_begin_if_due();
    uint64_t offset;
    size_t size;
    char *bytes = px_reuse_is_due(least) ? NULL : map_fresh(least, &offset, &size, cutoff);
    if (bytes) {
        px_reuse_note_growth(!is_for_one);
    } else if (*cutoff == PX_CUTOFF_MAX_SIZE || px_reuse_is_due(least)) {
        bytes = px_reuse_map(least, is_for_one, &offset, &size, cutoff);
    }
    if (!bytes) {
        return NULL;
    }
    unused = window->next;
    *window = (px_window){.bytes = bytes,
                          .size = size,
                          .offset = offset,
                          .references = 1,
                          .is_reusable = px_reuse_has_begun() && !is_for_one};
    px_window **end = &windows;
    while (*end) {
        end = &(*end)->next;
    }
    *end = window;
    for (end = &current; *end;) {
        end = &(*end)->next_to_carve;
    }
    *end = is_for_one ? NULL : window;
    return window;
}

void px_window_release(px_window *window) {
    spent_count += --window->references == 0;
}

bool px_space_take_spent(px_window *spent) {
    for (px_window **link = &windows; spent_count > 0 && *link; link = &(*link)->next) {
        px_window *window = *link;
        if (window->references == 0) {
            *spent = *window;
            if (window->is_reusable && !window->detached) {
                px_reuse_offer(window);
            }
            *link = window->next;
            *window = (px_window){.next = unused};
            unused = window;
            spent_count--;
            return true;
        }
    }
    return false;
}

void px_space_unmap_spent(void) {
    for (px_window spent; px_space_take_spent(&spent);) {
        munmap(spent.bytes, spent.size);
    }
}

static void leave_current(void) {
    px_window_release(current);
    current = current->next_to_carve;
}

/* One lasting chunk would keep a whole window from being reused, so it may as well have it all. */
static px_cutoff take_whole_window(size_t least, px_piece *out) {
    px_cutoff cutoff;
    px_space_unmap_spent();
    px_window *window = map_window(least, true, &cutoff);
    if (!window) {
        return cutoff;
    }
    window->carved = window->size;
    *out = (px_piece){window, window->bytes, window->size};
    px_file_note_chunk(window->offset, window->size);
    return PX_CUTOFF_NONE;
}

static px_cutoff carve(size_t least, size_t wanted, bool must_last, px_piece *out) {
    if (remnant_count > 0 && remnants[remnant_count - 1].size >= least) {
        *out = remnants[--remnant_count];
        return PX_CUTOFF_NONE;
    }
    if (must_last && px_reuse_has_begun()) {
        return take_whole_window(least, out);
    }
    while (current && current->size - current->carved < least) {
        leave_current();
    }
    if (!current) {
        /* The service thread is behind, or there is none. */
        px_cutoff cutoff;
        px_space_unmap_spent();
        if (!map_window(least, false, &cutoff)) {
            return cutoff;
        }
    }
    if (current->is_reusable) {
        px_reuse_note_first_chunk();
        wanted =
            PX_MIN(wanted, current->size / 4); /* So that a few threads cannot hold them all. */
    }
    size_t size = PX_MIN(PX_MAX(least, wanted), current->size - current->carved);
    *out = (px_piece){current, current->bytes + current->carved, size};
    px_file_note_chunk(current->offset + current->carved, size);
    current->carved += size;
    current->references++;
    return PX_CUTOFF_NONE;
}

/* A ring grows as any journal does until it may not, and reuses its chunks from then on. The
 * process's own stream keeps those that it gets, which are at most half of them. */
static px_cutoff take_slot(px_stream *stream, bool is_permanent, size_t least, px_piece *out) {
    size_t size = px_slot_size;
    size_t most = slots.complete ? slots.made : slots.made + px_file_allowance() / size;
    if (least > size || (is_permanent && slots.permanent >= PX_MAX(most / 2, 1))) {
        return PX_CUTOFF_NO_SLOT;
    }
    if (!slots.complete) {
        px_cutoff cutoff = carve(size, size, false, out);
        if (cutoff && slots.made < FEWEST_USEFUL_SLOTS) {
            return cutoff;
        }
        slots.made += !cutoff;
        slots.complete |= cutoff != PX_CUTOFF_NONE;
    }
    if (!out->bytes && !px_ring_reuse(out)) {
        if (is_permanent) {
            return PX_CUTOFF_NO_SLOT;
        }
        px_stream_release(stream);
        if (!px_ring_reuse(out)) {
            return PX_CUTOFF_NO_SLOT;
        }
    }
    slots.permanent += is_permanent;
    return PX_CUTOFF_NONE;
}

px_cutoff px_stream_advance(px_stream *stream, const px_chunk_header *owner, size_t words) {
    uint16_t given_size = PX_MAX(owner->header_size, sizeof *owner);
    uint16_t header_size = px_ring ? given_size : sizeof(px_sealed_header);
    bool must_last =
        owner->stream_kind == PX_STREAM_PROCESS || owner->stream_kind == PX_STREAM_LANDMARKS;
    size_t least = px_round_up(header_size + words * sizeof(uint64_t), PX_CHUNK_ALIGNMENT);
    size_t wanted = (size_t)FIRST_CHUNK << PX_MIN(stream->sequence, CHUNK_DOUBLINGS);
    px_piece space = {0};
    px_cutoff cutoff = px_ring ? take_slot(stream, must_last, least, &space)
                               : carve(least, wanted, must_last, &space);
    if (!space.bytes) {
        return cutoff;
    }
    px_stream_release(stream);

    px_chunk_header *chunk = (px_chunk_header *)space.bytes;
    memcpy(chunk, owner, given_size);
    chunk->used = chunk->header_size = header_size;
    chunk->stream = stream->id;
    chunk->sequence = stream->sequence++;
    chunk->size_and_check = px_chunk_check(chunk, (uint32_t)space.size);
    __atomic_store_n(&chunk->magic, PX_CHUNK_MAGIC, __ATOMIC_RELEASE);

    stream->chunk = chunk;
    stream->window = space.window;
    stream->cursor = (uint64_t *)(space.bytes + header_size);
    stream->limit = (uint64_t *)(space.bytes + space.size);
    return PX_CUTOFF_NONE;
}

/* Shrinks the chunk to what it holds. A remnant would keep a window from being reused. */
static void keep_remnant(px_piece *chunk, size_t used) {
    size_t kept = px_round_up(used, PX_CHUNK_ALIGNMENT), rest = chunk->size - kept;
    if (rest < FIRST_CHUNK / 2) {
        return;
    }
    px_chunk_header *header = (px_chunk_header *)chunk->bytes;
    __atomic_store_n(&header->size_and_check, px_chunk_check(header, (uint32_t)kept),
                     __ATOMIC_RELEASE);
    chunk->size = kept;
    if (remnant_count < MOST_REMNANTS && !chunk->window->is_reusable) {
        chunk->window->references++;
        remnants[remnant_count++] = (px_piece){chunk->window, chunk->bytes + kept, rest};
    }
}

/* In a ring, the queue takes over the reference. */
static bool retire(const px_stream *stream) {
    if (stream->chunk->stream_kind == PX_STREAM_PROCESS) {
        return false;
    }
    px_ring_retire((px_piece){stream->window, (char *)stream->chunk, px_slot_size});
    return true;
}

void px_stream_release(px_stream *stream) {
    if (stream->window && !stream->window->detached && !px_ring) {
        char *start = (char *)stream->chunk;
        px_piece chunk = {stream->window, start, (size_t)((char *)stream->limit - start)};
        keep_remnant(&chunk, (size_t)((char *)stream->cursor - start));
        px_sealing_take(chunk);
    } else if (stream->window && (stream->window->detached || !retire(stream))) {
        px_window_release(stream->window);
    }
    *stream = (px_stream){.id = stream->id, .sequence = stream->sequence};
}

static bool is_short_of_space(void) {
    uint64_t ahead = 0;
    for (const px_window *window = current; window; window = window->next_to_carve) {
        ahead += window->size - window->carved;
    }
    uint64_t wanted = px_reuse_is_due(1) ? px_reuse_space() / 16
                      : px_file_fullness() >= PX_FULLNESS_FULL
                          ? 0
                          : PX_MIN(px_header->size / 8, px_file_allowance() / 16);
    wanted = PX_MAX(wanted, px_file_stride() / 2);
    return !ahead_refused && !slots.complete && ahead < PX_MIN(wanted, MOST_AHEAD);
}

bool px_space_needs_service(void) {
    return spent_count > 0 || is_short_of_space();
}

bool px_space_clear_ahead(void) {
    return px_reuse_is_due(1) && is_short_of_space() && px_reuse_clear_some();
}

px_window *px_space_map_ahead(void) {
    if (!is_short_of_space()) {
        return NULL;
    }
    px_cutoff cutoff;
    px_window *window = map_window(1, false, &cutoff);
    ahead_refused = !window;
    if (window) {
        window->references++;
    }
    return window;
}

bool px_space_close(bool seals_the_rest) {
    px_ring_close();
    px_sealing_forget();
    slots.made = slots.permanent = slots.complete = 0;
    while (remnant_count > 0) {
        px_window_release(remnants[--remnant_count].window);
    }
    while (current) {
        leave_current();
    }
    px_space_unmap_spent();
    ahead_refused = false;
    px_reuse_forget();
    bool all_detached = true;
    for (px_window *window = windows; window; window = window->next) {
        if (!window->detached) {
            window->detached = true;
            if (!px_pages_detach(window->bytes, window->size)) {
                all_detached = false;
            } else if (seals_the_rest) {
                px_seal_in_file(window->offset, window->carved);
            }
        }
    }
    return all_detached;
}

void px_space_abandon(px_window *survivor) {
    px_ring_close();
    px_sealing_forget();
    current = NULL;
    remnant_count = spent_count = 0;
    for (px_window *window = windows; window; window = window->next) {
        window->references = window == survivor;
        spent_count += window != survivor;
    }
    px_space_close(false);
}
