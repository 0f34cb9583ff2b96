/* praxino record: runs a command with the recorder on, and then prints the summary. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cli/detail_options.h"
#include "cli/record_running.h"
#include "cli/ring_options.h"
#include "cli/sample_options.h"
#include "cli/summary.h"
#include "live/record.h"

/* They go to python/praxino/torch/autostart.py under their own names. */
static void add_torch_setting(px_record_request *asked, const char *name, int value) {
    size_t used = strlen(asked->torch_settings);
    snprintf(asked->torch_settings + used, sizeof asked->torch_settings - used, "%s=%d,", name,
             value);
}

static bool add_step_count(px_record_request *asked, const char *name, const char *value) {
    int64_t count, least = px_equal(name, "steps");
    if (!px_parse_integer(value, &count) || count < least || count > INT32_MAX) {
        return false;
    }
    add_torch_setting(asked, name, (int)count);
    return true;
}

static const char *find_conflict(const px_record_request *asked) {
    const char *settings = asked->torch_settings, *light = strstr(settings, "light=");
    if (asked->on_demand && (asked->output || asked->ring.size || settings[0])) {
        return "--on-demand takes no --ring, and leaves what to record, and where, to `praxino "
               "trigger`";
    }
    if (light && light != settings) { /* The details come before it in the list. */
        return "--light records no operators or calls, and so none of their details";
    }
    if (strstr(settings, "minimal=") && !px_equal(settings, "minimal=1,")) {
        return "--minimal records steps and samples, and takes no option that chooses others";
    }
    if (strstr(settings, "imports=") && !strstr(settings, "stacks=")) {
        return "--imports needs --stacks";
    }
    if (asked->ring.size &&
        (asked->max_size || strstr(settings, "skip=") || strstr(settings, "steps="))) {
        return "--ring never stops recording, so it takes no --max-size, --skip or --steps";
    }
    return NULL;
}

static bool parse(px_record_request *asked, px_running_request *running, const px_command *command,
                  int count, char **words, int *status) {
    const char *max_size = NULL, *skip = NULL, *steps = NULL, *details[PX_DETAIL_OPTIONS] = {0};
    const char *on_demand = NULL, *no_cuda = NULL, *cuda_syncs = NULL, *imports = NULL;
    const char *minimal = NULL;
    px_ring_flags ring = {0};
    px_sample_flags samples = {0};
    px_running_flags outside = {0};
    const px_option own[] = {
        {"output", 'o', "DIR", "The folder for the trace (default: ./praxino-<time>)",
         &asked->output},
        {"max-size", 0, "SIZE",
         "Past this size, such as 500M, drop the detail of the run's middle (default: the lesser "
         "of 2 GB and half the free space)",
         &max_size},
        {"minimal", 0, NULL, "Record only steps and samples, which is cheap enough to leave on",
         &minimal},
        {"on-demand", 0, NULL, "Record nothing until `praxino trigger` or dynolog asks",
         &on_demand},
        {"no-cuda", 0, NULL, "Leave CUDA and NVTX alone, for another tool to trace", &no_cuda},
        {"cuda-syncs", 0, NULL, "Record what each CUDA wait is for, which critical-path needs",
         &cuda_syncs},
        {"imports", 0, NULL, "With --stacks, record the calls inside libraries' imports too",
         &imports},
        {"backend", 0, "LIB", "Load this library as the back end of an accelerator",
         &asked->backend},
    };
    const px_option counts[] = {
        {"skip", 0, "N", "Let N PyTorch steps go by before recording", &skip},
        {"steps", 0, "N", "Record N PyTorch steps, and let the command run on", &steps},
    };
    px_options options = {.most_operands = INT_MAX, .operands_end_options = true};
    px_options_add(&options, own, PX_COUNT_OF(own));
    px_add_detail_options(&options, details);
    px_options_add(&options, counts, PX_COUNT_OF(counts));
    px_sample_add_options(&options, &samples);
    px_running_add_options(&options, &outside);
    px_ring_add_options(&options, &ring);
    if (!px_options_parse(&options, command, count, words, status) ||
        (*status = px_ring_parse(&ring, &asked->ring, command)) != PX_EXIT_DONE) {
        return false;
    }
    asked->command = options.operands;
    px_error error;
    if (px_sample_parse(&samples, &asked->sample_rate, &error) != PX_OK) {
        *status = px_usage_error(command, "%s", error.message);
        return false;
    }
    if (max_size && (!px_parse_size(max_size, &asked->max_size) || asked->max_size < 64 << 10)) {
        *status =
            px_usage_error(command, "--max-size takes a size of 64K or more, not \"%s\"", max_size);
        return false;
    }
    for (size_t i = 0; i < PX_DETAIL_OPTIONS; i++) {
        if (details[i]) {
            add_torch_setting(asked, px_detail_options[i].name, 1);
            running->details |= 1U << i;
        }
    }
    for (size_t i = 0; i < PX_COUNT_OF(counts); i++) {
        const char *value = *counts[i].value;
        if (value && !add_step_count(asked, counts[i].name, value)) {
            *status = px_usage_error(command, "--%s takes a number of steps, not \"%s\"",
                                     counts[i].name, value);
            return false;
        }
    }
    if (imports) {
        add_torch_setting(asked, "imports", 1);
    }
    if (minimal) {
        add_torch_setting(asked, "minimal", 1);
    }
    asked->on_demand = on_demand != NULL;
    asked->cuda = !no_cuda && !minimal && !strstr(asked->torch_settings, "light=");
    asked->cuda_syncs = cuda_syncs != NULL;
    const char *conflict = find_conflict(asked);
    if (!conflict && px_running_parse(&outside, asked, running, &error) != PX_OK) {
        conflict = error.message;
    }
    *status = conflict ? px_usage_error(command, "%s", conflict) : PX_EXIT_DONE;
    return !conflict;
}

static void report(const px_record_outcome *outcome, const char *program) {
    const px_child *child = &outcome->child;
    if (child->exec_errno) {
        px_say("cannot run %s: %s", program, strerror(child->exec_errno));
        return;
    }
    if (WIFSIGNALED(child->status)) {
        px_say("%s was ended by signal %d (%s)", program, WTERMSIG(child->status),
               strsignal(WTERMSIG(child->status)));
    }
    if (!outcome->has_trace) {
        px_say("nothing was recorded: %s", outcome->why_missing);
        return;
    }
    px_error error;
    if (px_print_summary(outcome->folder, NULL, stderr, &error) != PX_OK) {
        px_warn("no summary: %s", error.message);
    }
    px_say("the trace is in %s%s%s", outcome->folder,
           outcome->why_missing[0] ? ", but a part is missing: " : "", outcome->why_missing);
}

static int run_record(const px_command *command, int count, char **words) {
    px_record_request asked = {0};
    px_running_request running = {0};
    int exit_status;
    if (count == 3 && px_equal(words[0], "--sample-parent")) {
        return px_run_parent_sampler(words[1], words[2]);
    }
    if (!parse(&asked, &running, command, count, words, &exit_status)) {
        return exit_status;
    }
    if (running.pid) {
        return px_run_record_running(&running);
    }
    px_error error;
    px_record_outcome outcome;
    px_status status = px_record(&asked, &px_on_stderr, &outcome, &error);
    if (status != PX_OK) {
        return px_exit_status(status, &error);
    }
    signal(SIGPIPE, SIG_IGN); /* A closed stderr must not replace the command's exit status. */
    report(&outcome, asked.command[0]);
    return px_child_imitate(&outcome.child);
}

const px_command px_command_record = {
    .name = "record",
    .usage = "[options] -- COMMAND... | --pid N [options]",
    .help = "Profile a program with no change to its code",
    .details = "Records PyTorch's operators in every Python process that COMMAND starts, the GPU\n"
               "work and NVTX ranges of any program, and the spans of programs linked with\n"
               "-lpraxino-record. The command's output, signals and exit status pass through.\n"
               "When it ends, the summary goes to stderr. Every Python thread's stack and state\n"
               "are sampled too. With --pid it records a job that is running already.",
    .run = run_record,
};
