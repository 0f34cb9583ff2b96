/* Shortens a C++ kernel's name so that what tells it from others stays. */
#pragma once

#include <stddef.h>

/* In place, and only until it takes `size` bytes. It may still be longer than that. */
void px_shorten_signature(char *name, size_t size);
