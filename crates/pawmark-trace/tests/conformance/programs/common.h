// Each program runs in an empty folder, shown as ~. A comment that starts with an arrow is an
// event that must be reported, in order, between the markers "begin" and "end".
#pragma once
#define _GNU_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, strerror(errno));          \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

#define MARK(payload) access("/dev/null/pawmark/" payload, F_OK)

// The exit code of a program that this machine cannot run.
enum { UNSUPPORTED = 77 };

static inline void make_file(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    CHECK(file >= 0 && write(file, text, strlen(text)) >= 0 && close(file) == 0);
}

static inline void await_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}
