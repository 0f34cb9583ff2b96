/* The folders of one `praxino record`, and the variables that tell its processes about them. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"
#include "journal/family.h"
#include "live/listener.h"

typedef struct px_recording {
    uint64_t id;
    uint64_t max_size;
    char shown[PATH_MAX];   /* The output folder, as the user named it. */
    char folder[PATH_MAX];  /* The same, from the root. */
    char scratch[PATH_MAX]; /* Local files that last as long as the command; may be empty. */
    int held, family;       /* Descriptors of the folder and of its px_family, or -1. */
    bool made_folder, is_nested;
} px_recording;

/* Makes the folders, and sets this process's environment for the command to inherit. `output` may
 * be NULL and `max_size` 0, for the defaults. Journals go into its `subfolder`, unless that is
 * NULL. On PX_OK, end with px_recording_clean_up(). */
px_status px_recording_set_up(px_recording *recording, const char *output, const char *subfolder,
                              uint64_t max_size, const char *torch_settings, px_error *error);

/* A part of setting up: the output folder. */
px_status px_recording_make_folder(px_recording *recording, const char *output, px_error *error);

/* In place of setting up: sets the environment so that the command and every process below it is
 * armed. `max_size` limits each trace, and may be 0. */
px_status px_recording_set_up_on_demand(uint64_t max_size, px_error *error);

/* Has CUDA and NVTX load our back ends if `cuda`, and the recorder `plugin` unless it is NULL. */
px_status px_recording_add_backends(bool cuda, const char *plugin, const px_listener *listener,
                                    px_error *error);

/* What the command's processes have counted so far. */
px_family px_recording_family(const px_recording *recording);

/* Counts bytes against the maximum size, or gives them back. */
void px_recording_charge(const px_recording *recording, int64_t bytes);

/* If the folder has been renamed, takes its new name and returns true. */
bool px_recording_follow_folder(px_recording *recording);

/* Whether any Python process got as far as "python", "torch", "fallback", "failure" or
 * "window", which is the end of what --skip lets go by. */
bool px_recording_reached(const px_recording *recording, const char *milestone);

/* Removes the scratch files, and the output folder if we made it and it is empty. */
void px_recording_clean_up(const px_recording *recording);
