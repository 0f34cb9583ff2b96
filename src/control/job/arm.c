/* An armed job: its socket, and the thread that listens there. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/hash.h"
#include "clock/counter.h"
#include "control/folder.h"
#include "control/job/capture.h"
#include "control/job/kineto.h"
#include "control/process.h"
#include "record/watch.h"

#define ROUNDS_NS (2 * PX_SECOND_NS) /* How often it looks at its socket and at the program. */

enum {
    ORDER_PATIENCE_MS = 1000
};

static pthread_mutex_t arming = PTHREAD_MUTEX_INITIALIZER;
static pid_t armed_pid;
static pthread_t thread;
static bool arms_at_step; /* A forked child is a job of its own only if it makes steps. */
static bool is_leaving, has_signal;

static px_handle listener, bell, bell_rope;
static char socket_path[PATH_MAX + 64];

static void ring(void) {
    send(px_handle_get(&bell_rope), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void note_signal(void) {
    __atomic_store_n(&has_signal, true, __ATOMIC_RELEASE);
    ring();
}

static int listen_in(const px_control_folder *folder) {
    char draft[32], name[64];
    uint64_t unique = px_hash_pair((uint64_t)px_system_time(CLOCK_REALTIME).value, getpid());
    snprintf(draft, sizeof draft, "%d-%08x", getpid(), (uint32_t)unique);
    snprintf(name, sizeof name, "%s" PX_SOCKET_SUFFIX, draft);
    struct sockaddr_un address = px_control_address(folder, draft);
    listener = px_handle_adopt(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    int own = px_handle_get(&listener);
    if (own < 0 || bind(own, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(own, SOMAXCONN) != 0 ||
        renameat(folder->descriptor, draft, folder->descriptor, name) != 0) {
        int failure = errno;
        unlinkat(folder->descriptor, draft, 0);
        px_handle_close(&listener);
        return failure;
    }
    snprintf(socket_path, sizeof socket_path, "%s/%s", folder->path, name);
    return 0;
}

/* Also mends: the program may have closed our descriptors, or a cleaner of /tmp taken the file. */
static int open_sockets(void) {
    if (px_handle_get(&listener) >= 0 && access(socket_path, F_OK) == 0) {
        return 0;
    }
    if (__atomic_load_n(&is_leaving, __ATOMIC_ACQUIRE)) {
        return 0; /* The exit took the file, and nothing would remove a new one. */
    }
    px_handle_close(&listener);
    px_control_folder folder;
    int failure = px_control_folder_open(&folder, true), ends[2];
    if (failure) {
        return failure;
    }
    px_control_folder_sweep(&folder);
    failure = listen_in(&folder);
    close(folder.descriptor);
    if (!failure && px_handle_get(&bell) < 0 &&
        socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) == 0) {
        bell = px_handle_adopt(ends[0]);
        bell_rope = px_handle_adopt(ends[1]);
    }
    return failure;
}

static void close_sockets(bool owns_files) {
    if (owns_files) {
        unlink(socket_path);
    }
    px_handle_close(&listener);
    px_kineto_close(owns_files);
}

static void take_call(void) {
    int line = accept4(px_handle_get(&listener), NULL, NULL, SOCK_CLOEXEC);
    if (line < 0) {
        poll(NULL, 0, 10); /* With no descriptor to spare, the call stays in the queue. */
        return;
    }
    px_handle requester = px_handle_adopt(line);
    struct pollfd watched = {requester.number, POLLIN, 0};
    px_order order;
    ssize_t size =
        px_control_peer(watched.fd) >= 0 && poll(&watched, 1, ORDER_PATIENCE_MS) > 0
            ? recv(px_handle_get(&requester), &order, sizeof order, MSG_DONTWAIT | MSG_TRUNC)
            : 0;
    if (size > 0) {
        const char *fault = px_order_read(&order, (size_t)size, &order);
        if (!fault && order.kind == PX_ORDER_TRACE) {
            px_capture_begin(requester, &order);
            return;
        }
        px_capture_answer(&requester, fault ? PX_ANSWER_REFUSED : PX_ANSWER_STATUS,
                          fault ? fault : "");
    }
    px_handle_close(&requester);
}

/* A program whose first thread left by pthread_exit() ends with its last one. */
static bool is_last_thread(void) {
    px_process_status own;
    return px_process_read(getpid(), &own) && own.state == 'Z' && own.threads <= 2;
}

static void *listen_for_orders(void *unused) {
    pthread_setname_np(pthread_self(), "praxino-control");
    while (!__atomic_load_n(&is_leaving, __ATOMIC_ACQUIRE) && !is_last_thread()) {
        open_sockets();
        int64_t wait_ns = px_kineto_tend();
        struct pollfd watched[] = {
            {px_handle_get(&listener), POLLIN, 0},
            {px_kineto_socket(), POLLIN, 0},
            {px_handle_get(&bell), POLLIN, 0},
        };
        poll(watched, PX_COUNT_OF(watched),
             (int)(PX_MIN(wait_ns, ROUNDS_NS) / PX_MILLISECOND_NS) + 1);
        if (watched[0].revents) {
            take_call();
        }
        if (watched[1].revents) {
            px_kineto_take_reply();
        }
        if (watched[2].revents) {
            recv(px_handle_get(&bell), &(char){0}, 1, MSG_DONTWAIT);
        }
        if (__atomic_exchange_n(&has_signal, false, __ATOMIC_ACQUIRE)) {
            px_kineto_take_signal();
        }
    }
    return unused;
}

static void note_step(int64_t number);

static const px_watcher watcher = {note_step, px_capture_make_way};

static int arm(void) {
    if (armed_pid) {
        return 0;
    }
    is_leaving = false;
    int failure = open_sockets();
    if (failure) {
        return failure;
    }
    __atomic_store_n(&has_signal, false, __ATOMIC_RELAXED);
    px_kineto_open(note_signal);
    failure = px_start_quiet_thread(&thread, listen_for_orders);
    if (failure) {
        close_sockets(true);
        return failure;
    }
    __atomic_store_n(&armed_pid, getpid(), __ATOMIC_RELAXED);
    __atomic_store_n(&px_current_watcher, &watcher, __ATOMIC_RELEASE);
    return 0;
}

static void arm_or_complain(void) {
    int failure = px_arm(NULL);
    if (failure) {
        px_control_folder folder;
        if (px_control_folder_open(&folder, false) == 0) {
            close(folder.descriptor);
        }
        px_complain("not armed: %.300s: %s", folder.path,
                    failure == EPERM ? PX_FOLDER_NOT_PRIVATE : strerror(failure));
    }
}

static void note_step(int64_t number) {
    int saved_errno = errno;
    if (PX_UNLIKELY(__atomic_load_n(&arms_at_step, __ATOMIC_RELAXED))) {
        px_set_helper_of(0);
        arm_or_complain();
    }
    px_capture_note_step(number);
    errno = saved_errno;
}

int px_arm(const px_arm_options *given) {
    int saved_errno = errno;
    if (given) {
        px_arm_options options = {0};
        memcpy(&options, given, PX_MIN(given->size, sizeof options));
        px_capture_set_callbacks(&options);
    }
    pthread_mutex_lock(&arming);
    __atomic_store_n(&arms_at_step, false, __ATOMIC_RELAXED);
    int failure = arm();
    pthread_mutex_unlock(&arming);
    errno = saved_errno;
    return failure;
}

void px_disarm(void) {
    int saved_errno = errno;
    pthread_mutex_lock(&arming);
    __atomic_store_n(&arms_at_step, false, __ATOMIC_RELAXED);
    if (armed_pid) {
        __atomic_store_n(&is_leaving, true, __ATOMIC_RELEASE);
        ring();
        pthread_join(thread, NULL);
        close_sockets(true);
        px_capture_interrupt("the job is ending, or was disarmed");
        __atomic_store_n(&armed_pid, 0, __ATOMIC_RELAXED);
    }
    __atomic_store_n(&px_current_watcher, NULL, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&arming);
    errno = saved_errno;
}

static void after_fork_in_child(void) {
    if (!px_current_watcher) {
        return;
    }
    int saved_errno = errno;
    arming = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    close_sockets(false);
    px_handle_close(&bell);
    px_handle_close(&bell_rope);
    px_capture_abandon();
    armed_pid = 0;
    arms_at_step = true;
    errno = saved_errno;
}

/* After the recorder's own, whose handler of forks has to run first. */
__attribute__((constructor(102))) static void on_load(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
    if (px_variable("PRAXINO_ON_DEMAND")) {
        arm_or_complain();
    }
}

/* It waits for nothing: exit() may come from a signal handler, or from a callback. */
__attribute__((destructor(102))) static void on_exit_of_process(void) {
    if (__atomic_load_n(&armed_pid, __ATOMIC_RELAXED) == getpid()) {
        __atomic_store_n(&is_leaving, true, __ATOMIC_RELEASE);
        unlink(socket_path);
        px_kineto_remove_file();
    }
}
