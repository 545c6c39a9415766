// Starts a child as LeakSanitizer does, in a way that no ptrace tracer may follow.
#include "common.h"
#include <sched.h>

int main(void) {
    long child = syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0);
    if (!child)
        _exit(0);
    await_success((pid_t)child);
}
