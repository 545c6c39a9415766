// Preloaded into CTest. When a child is about to become a test, this sends that test's markers.
// `hook.rs` writes the table that says which they are.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TABLE_VARIABLE "PAWMARK_CTEST_TABLE"

// Strings that end with a zero. The first letter of each tells what the rest is.
enum { FOLDER = 'F', ARGUMENT = 'A', VARIABLE = 'V', MARKER = 'M' };
static const char *table, *table_end;

static int (*real_execvp)(const char *, char *const[]);

// A launcher, such as a script that pip installs, must hand the hook on.
static bool is_ctest(void) {
    char path[PATH_MAX] = "";
    const char *name =
        readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? strrchr(path, '/') : 0;
    return name && strncmp(name, "/ctest", strlen("/ctest")) == 0;
}

// The hook is the last entry of LD_PRELOAD.
static void leave_environment(void) {
    unsetenv(TABLE_VARIABLE);
    char *preloads = getenv("LD_PRELOAD");
    char *separator = preloads ? strrchr(preloads, ':') : 0;
    if (separator)
        *separator = 0;
    else
        unsetenv("LD_PRELOAD");
}

__attribute__((constructor)) static void start(void) {
    real_execvp = dlsym(RTLD_NEXT, "execvp");
    const char *path = getenv(TABLE_VARIABLE);
    if (!path || !is_ctest())
        return;
    struct stat status;
    int file = open(path, O_RDONLY);
    if (file >= 0 && fstat(file, &status) == 0) {
        const char *mapped = mmap(0, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
        if (mapped != MAP_FAILED)
            table = mapped, table_end = mapped + status.st_size;
    }
    close(file);
    // Tells the shim that the hook got in.
    unlink(path);
    leave_environment();
}

static bool has_variable(const char *wanted) {
    for (char **variable = environ; variable && *variable; variable++)
        if (strcmp(*variable, wanted) == 0)
            return true;
    return false;
}

// Runs between fork and exec, so it allocates nothing.
static void mark(char *const arguments[]) {
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return;
    char *const *next = arguments;
    bool matches = false;
    for (const char *line = table; line < table_end; line += strlen(line) + 1) {
        const char *text = line + 1;
        if (*line == FOLDER)
            matches = strcmp(text, folder) == 0, next = arguments;
        else if (matches && *line == ARGUMENT)
            matches = *next && strcmp(text, *next++) == 0;
        else if (matches && *line == VARIABLE)
            matches = has_variable(text);
        else if (matches && *line == MARKER && !*next)
            (void)!access(text, F_OK);
    }
}

// Newer versions of libuv prefer posix_spawn, whose child runs no code of ours. On this error they
// fork instead. Nothing else in CTest calls it.
int posix_spawnattr_init(posix_spawnattr_t *attributes) {
    int (*real)(posix_spawnattr_t *) = dlsym(RTLD_NEXT, "posix_spawnattr_init");
    return table ? ENOSYS : real(attributes);
}

int execvp(const char *program, char *const arguments[]) {
    if (table)
        mark(arguments);
    // Another library's constructor may come here before this one's has run.
    return real_execvp ? real_execvp(program, arguments) : execvpe(program, arguments, environ);
}
