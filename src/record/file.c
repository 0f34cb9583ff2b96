#include "record/file.h"

#include "base/macros.h"
#include "clock/counter.h"
#include "journal/move.h"
#include "journal/place.h"
#include "journal/seal.h"
#include "journal/writer_lock.h"
#include "record/pages.h"
#include "record/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUSY_SIZE = 32 << 10,
    LONGEST_STRIDE = 1 << 20,
};

px_journal_header *px_header;

static struct {
    int descriptor;
    dev_t device;
    ino_t inode;
    uint64_t size, latest_chunk;
    const px_settings *settings;
    bool has_faulted, was_truncated;
    bool is_stranded;       /* It is written elsewhere, and no link leads there. */
    char path[PATH_MAX];    /* Where the journal belongs. */
    char written[PATH_MAX]; /* Where it is while open. */
} file = {.descriptor = -1};

/* The kernel sends SIGXFSZ to a process that so much as tries to pass this. */
static uint64_t size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* Programs count on getting the lowest free descriptor, so ours moves out of their way. */
static int open_out_of_the_way(const char *path, int flags) {
    int low = open(path, flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0600);
    struct rlimit limit;
    if (low < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return low;
    }
    int high = fcntl(low, F_DUPFD_CLOEXEC, (int)(PX_MIN(limit.rlim_cur, 1024) * 7 / 8));
    if (high < 0) {
        return low;
    }
    close(low);
    return high;
}

static bool is_journal(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file.device &&
           status.st_ino == file.inode;
}

/* The program may have closed our descriptor, and its number may now be one of its own files. */
static bool reach(void) {
    if (is_journal(file.descriptor)) {
        return true;
    }
    file.descriptor = open_out_of_the_way(file.written, 0);
    if (file.descriptor >= 0 && !is_journal(file.descriptor)) {
        close(file.descriptor);
        file.descriptor = -1;
    }
    return file.descriptor >= 0;
}

/* If the cut comes just before we grow the file, the size is right again, but with zeros below. */
static bool is_truncated(void) {
    struct stat status;
    uint32_t magic = 1;
    if (!file.was_truncated && reach() && fstat(file.descriptor, &status) == 0) {
        (void)!pread(file.descriptor, &magic, sizeof magic, (off_t)file.latest_chunk);
        file.was_truncated = (uint64_t)status.st_size < file.size || magic == 0;
    }
    return file.was_truncated;
}

void px_file_note_chunk(uint64_t offset, size_t size) {
    file.latest_chunk = offset;
    px_header->size = PX_MAX(px_header->size, offset + size);
}

static int write_zeros(uint64_t offset, size_t size) {
    static char zeros[64 << 10];
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file.descriptor, zeros, PX_MIN(sizeof zeros, size - done),
                                 (off_t)(offset + done));
        if (written <= 0) {
            return written < 0 ? errno : ENOSPC;
        }
        done += (size_t)written;
    }
    return 0;
}

/* A store to a mapped page with no disk block behind it would be a SIGBUS when the disk is full. */
static int reserve(uint64_t offset, size_t size) {
    if (offset + size > size_limit()) {
        return EFBIG;
    }
    if (fallocate(file.descriptor, 0, (off_t)offset, (off_t)size) == 0) {
        return 0;
    }
    return errno == ENOSPC || errno == EDQUOT ? errno : write_zeros(offset, size);
}

/* The header, and room for a ring's control block. */
static size_t head_size(void) {
    return px_round_up(sizeof(px_ring_head), px_page_size());
}

static size_t mapped_head_size(void) {
    return file.settings->ring_size ? head_size() : px_page_size();
}

/* A job has many more helpers than workers. */
static uint64_t ring_limit(void) {
    uint64_t size = file.settings->ring_size;
    return PX_MAX(file.settings->helper_of ? size / 8 : size, PX_SMALLEST_RING);
}

static void refund(uint64_t size) {
    if (!file.settings->ring_size) {
        __atomic_fetch_sub(&file.settings->family->bytes_used, size, __ATOMIC_RELAXED);
    }
}

static bool charge(uint64_t size) {
    if (file.settings->ring_size) {
        return size <= px_file_allowance() && (file.size + size <= PX_SMALLEST_RING ||
                                               (reach() && px_can_spare(file.descriptor, size)));
    }
    uint64_t *used = &file.settings->family->bytes_used;
    uint64_t before = __atomic_load_n(used, __ATOMIC_RELAXED);
    do {
        if (before + size > file.settings->max_size) {
            return false;
        }
    } while (!__atomic_compare_exchange_n(used, &before, before + size, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return true;
}

uint64_t px_file_allowance(void) {
    if (file.settings->ring_size) {
        return ring_limit() - PX_MIN(file.size, ring_limit());
    }
    uint64_t used = __atomic_load_n(&file.settings->family->bytes_used, __ATOMIC_RELAXED);
    return file.settings->max_size - PX_MIN(used, file.settings->max_size);
}

uint64_t px_file_stride(void) {
    const px_settings *settings = file.settings;
    bool is_thrifty = settings->forked || settings->helper_of || settings->ring_size ||
                      px_header->size < BUSY_SIZE || px_file_fullness() != PX_FULLNESS_BEGINNING;
    return is_thrifty ? 0 : PX_MIN(px_file_allowance() / 1024, LONGEST_STRIDE);
}

px_fullness px_file_fullness(void) {
    const px_settings *settings = file.settings;
    return settings->keeps_latest && !settings->ring_size
               ? px_fullness_of(settings->family, settings->max_size)
               : PX_FULLNESS_BEGINNING;
}

/* Even a write inside the file is held against the limit on its size. */
static bool may_use(uint64_t offset, size_t size) {
    if (is_truncated()) {
        px_file_note_fault();
    }
    return !px_file_has_faulted() && reach() && offset + size <= size_limit();
}

void *px_file_map(uint64_t offset, size_t size) {
    return may_use(offset, size) ? px_pages_share(file.descriptor, offset, size) : NULL;
}

bool px_file_read(uint64_t offset, void *bytes, size_t size) {
    return may_use(offset, size) &&
           pread(file.descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool px_file_write(uint64_t offset, const void *bytes, size_t size) {
    return may_use(offset, size) &&
           pwrite(file.descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool px_file_zero(uint64_t offset, size_t size) {
    return may_use(offset, size) && write_zeros(offset, size) == 0;
}

static void *grow_by(size_t size, px_cutoff *cutoff) {
    if (is_truncated()) { /* Growing would fill the cut with zeros, and hide it. */
        px_file_note_fault();
        *cutoff = PX_CUTOFF_ERROR;
        return NULL;
    }
    if (!charge(size)) {
        *cutoff = PX_CUTOFF_MAX_SIZE;
        return NULL;
    }
    int failure = reach() ? reserve(file.size, size) : EBADF;
    void *window = failure ? NULL : px_pages_share(file.descriptor, file.size, size);
    if (!window) {
        refund(size);
        *cutoff = failure == ENOSPC || failure == EDQUOT ? PX_CUTOFF_DISK_FULL
                  : failure == EFBIG                     ? PX_CUTOFF_FILE_LIMIT
                                                         : PX_CUTOFF_ERROR;
        return NULL;
    }
    file.size += size;
    if (is_truncated()) {
        px_file_note_fault();
    }
    return window;
}

void *px_file_grow(size_t *size, size_t least, px_cutoff *cutoff) {
    for (;;) {
        void *window = grow_by(*size, cutoff);
        if (window || *size <= least) {
            return window;
        }
        *size = PX_MAX(least, px_round_up(*size / 2, px_file_unit()));
    }
}

size_t px_file_unit(void) {
    return PX_MAX(px_page_size(), px_slot_size);
}

uint64_t px_file_size(void) {
    return file.size;
}

static void read_boot_id(char *boot) {
    int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        if (read(descriptor, boot, 36) != 36) {
            boot[0] = '\0';
        }
        close(descriptor);
    }
}

static px_journal_identity identify(const px_settings *settings) {
    px_journal_identity identity = {
        .version = PX_JOURNAL_VERSION,
        .flags = settings->forked ? PX_JOURNAL_FORKED : 0,
        .required_features = settings->ring_size ? PX_FEATURE_RING : 0,
        .recording = settings->recording,
        .pid = getpid(),
        .parent_pid = getppid(),
        .counter = settings->counter,
        .start = {px_sync_point_take(settings->counter)},
    };
    memcpy(identity.magic, PX_JOURNAL_MAGIC, sizeof identity.magic);
    gethostname(identity.host, sizeof identity.host - 1);
    read_boot_id(identity.boot);
    snprintf(identity.program, sizeof identity.program, "%s", program_invocation_short_name);
    return identity;
}

/* A link stands in for a journal that is written elsewhere, so that it is found after a kill. */
static int choose_paths(px_settings *settings, const px_journal_identity *identity) {
    int failure = px_make_folders(settings->folder);
    if (failure || (failure = px_journal_name_in(settings->folder, identity, file.path))) {
        return failure;
    }
    static char staging[PATH_MAX];
    bool staged = (settings->ring_size && px_ring_folder(ring_limit(), staging) == 0) ||
                  (!px_folder_is_local(settings->folder) && px_staging_folder(staging) == 0);
    if (settings->max_size == 0) {
        uint64_t there = px_default_max_size(settings->folder);
        settings->max_size = staged ? PX_MIN(there, px_default_max_size(staging)) : there;
    }
    if (staged && access(settings->folder, W_OK) != 0) {
        return errno;
    }
    return px_journal_name_in(staged ? staging : settings->folder, identity, file.written);
}

static bool is_staged(void) {
    return strcmp(file.path, file.written) != 0;
}

static void describe_ring(px_ring_control *ring) {
    ring->first_slot = (uint32_t)head_size();
    ring->slot_size = px_slot_size;
    if (is_staged() && strlen(file.path) < sizeof ring->home) {
        memcpy(ring->home, file.path, strlen(file.path));
    }
}

static int write_header(px_journal_identity *identity) {
    size_t size = mapped_head_size();
    struct stat status;
    int failure = fstat(file.descriptor, &status) == 0 ? reserve(0, size) : errno;
    if (failure) {
        return failure;
    }
    if (!px_pages_replace(px_header, px_pages_share(file.descriptor, 0, size), size)) {
        return ENOMEM;
    }
    file.device = status.st_dev;
    file.inode = status.st_ino;
    file.size = size;
    if (file.settings->ring_size) {
        describe_ring(&((px_ring_head *)px_header)->control);
    }
    px_journal_lock_as_writer(file.descriptor);
    px_header->helper_of = file.settings->helper_of;
    px_header->rank = -1;
    px_header->size = PX_JOURNAL_HEADER_SIZE;
    /* Making the file has put some time between the two points. */
    identity->start[1] = px_sync_point_take(file.settings->counter);
    px_header->identity = *identity;
    px_header->check = px_journal_check(identity, sizeof *identity);
    return 0;
}

static bool reports_to_family(const px_settings *settings) {
    return settings->family &&
           settings->family->key == px_family_key(settings->folder, settings->recording);
}

static void count_file(const px_settings *settings) {
    if (reports_to_family(settings)) {
        __atomic_fetch_add(&settings->family->files_made, 1, __ATOMIC_RELAXED);
    }
}

static void count_unmarked(const px_settings *settings, px_cause cause, int change) {
    if (reports_to_family(settings)) {
        __atomic_fetch_add(&settings->family->unmarked[cause], change, __ATOMIC_RELAXED);
    }
}

void px_file_mark_missing(const px_settings *settings, px_cause cause) {
    px_journal_identity identity = identify(settings);
    if (settings->folder[0] && px_mark_make(settings->folder, &identity, cause)) {
        count_file(settings);
    } else {
        count_unmarked(settings, cause, 1);
    }
}

/* The file takes its name once its header is whole. */
static int create(px_settings *settings) {
    static char draft[PATH_MAX];
    px_journal_identity identity = identify(settings);
    int failure = choose_paths(settings, &identity);
    if (failure || (failure = px_journal_draft_path(file.written, draft))) {
        return failure;
    }
    file.descriptor = open_out_of_the_way(draft, O_CREAT | O_EXCL);
    if (file.descriptor < 0) {
        return errno;
    }
    failure = write_header(&identity);
    if (failure || rename(draft, file.written) != 0) {
        failure = failure ? failure : errno;
        unlink(draft);
        close(file.descriptor);
        file.descriptor = -1;
        return failure;
    }
    /* Object stores have no links. There it is missing until the move at the end. */
    file.is_stranded = is_staged() && symlink(file.written, file.path) != 0;
    if (file.is_stranded) {
        count_unmarked(settings, PX_CAUSE_STRANDED, 1);
    } else {
        count_file(settings);
    }
    return 0;
}

int px_file_create(px_settings *settings) {
    if (!px_header) {
        __atomic_store_n(&px_header, px_pages_new(head_size()), __ATOMIC_RELEASE);
    }
    file.settings = settings;
    file.was_truncated = false;
    file.latest_chunk = 0;
    __atomic_store_n(&file.has_faulted, false, __ATOMIC_RELAXED);
    int failure = !px_header ? ENOMEM : settings->ring_size ? px_ring_open(settings->ring_size) : 0;
    if (failure || (failure = create(settings))) {
        px_ring_close();
        px_file_abandon();
        return failure;
    }
    /* Never refused: the header is where a process that gets no space counts what it drops. */
    uint64_t charged = settings->ring_size ? 0 : file.size;
    __atomic_fetch_add(&settings->family->bytes_used, charged, __ATOMIC_RELAXED);
    return 0;
}

void px_file_note_fault(void) {
    __atomic_store_n(&file.has_faulted, true, __ATOMIC_RELAXED);
}

bool px_file_has_faulted(void) {
    return __atomic_load_n(&file.has_faulted, __ATOMIC_RELAXED);
}

bool px_file_mend(const void *address) {
    px_journal_header *header = __atomic_load_n(&px_header, __ATOMIC_ACQUIRE);
    return header && px_pages_mend(header, head_size(), address);
}

px_cause px_file_damage(void) {
    struct stat status;
    if (!is_truncated()) {
        return px_file_has_faulted() ? PX_CAUSE_DISK_FAULT : PX_CAUSE_NONE;
    }
    if (fstat(file.descriptor, &status) != 0 || (size_t)status.st_size < mapped_head_size()) {
        px_pages_detach(px_header, head_size());
    }
    return PX_CAUSE_TRUNCATED;
}

static void let_go(void) {
    if (px_header) {
        px_pages_detach(px_header, head_size());
    }
    if (is_journal(file.descriptor)) {
        close(file.descriptor);
    }
    file.descriptor = -1;
}

void px_file_close(bool trim) {
    uint64_t used = px_header->size;
    /* Other processes map a ring, so it never shrinks. */
    trim &= !file.settings->ring_size && !file.was_truncated && !px_file_has_faulted();
    if (trim && reach() && used <= size_limit() && ftruncate(file.descriptor, (off_t)used) == 0) {
        refund(file.size - used);
        file.size = used;
    }
    px_header->closing_check = px_closing_check(px_header);
    let_go();
    if (is_staged() && file.size <= size_limit() && px_journal_move(file.written, file.path) == 0 &&
        file.is_stranded) {
        count_unmarked(file.settings, PX_CAUSE_STRANDED, -1);
    }
}

void px_file_abandon(void) {
    let_go();
    file.path[0] = '\0';
}

const char *px_file_path(void) {
    return file.path;
}
