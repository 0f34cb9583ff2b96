#include "cli/detail_options.h"

const px_option px_detail_options[PX_DETAIL_OPTIONS] = {
    {"shapes", 0, NULL, "Record operators' input shapes, types and scalars", NULL},
    {"memory", 0, NULL, "Record tensors' allocations and frees", NULL},
    {"stacks", 0, NULL, "Record Python calls and nn.Module calls", NULL},
    {"modules", 0, NULL, "Record nn.Module calls alone, which costs far less", NULL},
    {"flops", 0, NULL, "Record the shapes that FLOP counts need", NULL},
    {"light", 0, NULL, "Record no operators: only steps, annotations, collectives and samples",
     NULL},
};

void px_add_detail_options(px_options *options, const char *values[PX_DETAIL_OPTIONS]) {
    for (size_t i = 0; i < PX_DETAIL_OPTIONS; i++) {
        px_option option = px_detail_options[i];
        option.value = &values[i];
        px_options_add(options, &option, 1);
    }
}
