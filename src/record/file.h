/* The open journal as a file: its header, its descriptor and its size. All under the lock. */
#pragma once

#include "journal/family.h"
#include "journal/missing.h"

#include <limits.h>
#include <stdbool.h>

typedef struct px_settings {
    char folder[PATH_MAX];
    uint64_t max_size, recording;
    uint64_t ring_size; /* 0: no ring. */
    px_family *family;  /* May be NULL in a process that is not recorded. */
    px_counter_kind counter;
    int32_t helper_of;
    bool forked;
    bool keeps_latest; /* At the maximum size, old detail makes room for new. */
} px_settings;

/* Once a journal has been opened this address stays the same and stays writable, so that a thread
 * without the lock can count a drop. Between journals it is scratch memory. */
extern px_journal_header *px_header;

/* Returns 0 or an errno value. Fills in `max_size` if that is 0. */
int px_file_create(px_settings *settings);

/* Leaves word that this process is missing from the recording: a mark, or else a count. */
void px_file_mark_missing(const px_settings *settings, px_cause cause);

/* Reserves disk space at the end of the file and maps it: `*size` bytes if there is room, else no
 * fewer than `least`. Both are multiples of px_file_unit(). On failure, says why in `cutoff`. */
void *px_file_grow(size_t *size, size_t least, px_cutoff *cutoff);

/* Maps a part of the file again. NULL on failure. */
void *px_file_map(uint64_t offset, size_t size);

/* Each returns whether it could. None touches a file that is damaged. */
bool px_file_read(uint64_t offset, void *bytes, size_t size);
bool px_file_write(uint64_t offset, const void *bytes, size_t size);
bool px_file_zero(uint64_t offset, size_t size);

/* A chunk is being made here. */
void px_file_note_chunk(uint64_t offset, size_t size);

size_t px_file_unit(void);
uint64_t px_file_size(void);

/* What is left of the recording's maximum size, or of the ring's. */
uint64_t px_file_allowance(void);

/* The least to map or to seal at a time, since waking the service thread costs a writer as much as
 * hundreds of events do. Zero where space matters more: near the maximum size, and in a process
 * that records little or may leave by _exit(). */
uint64_t px_file_stride(void);

/* How far the recording has come. One that does not keep its latest stretch stays in the first. */
px_fullness px_file_fullness(void);

/* These two need no lock. The first says that a page of the file could not be reached. */
void px_file_note_fault(void);
bool px_file_has_faulted(void);

/* Needs no lock. If `address` is in the header, swaps that for scratch memory. */
bool px_file_mend(const void *address);

/* Whether the file has been truncated or has faulted. If so, the header is safe to write to. */
px_cause px_file_damage(void);

/* Gives back unused space if `trim` says that none of it is mapped, and puts the file in place. */
void px_file_close(bool trim);

/* In a forked child: lets go of the parent's file without touching it. */
void px_file_abandon(void);

/* The current or latest journal, or "". */
const char *px_file_path(void);
