#include "common.h"
#include <sys/ptrace.h>

int main(void) {
    pid_t child = fork();
    if (!child)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
    await_success(child);
}
