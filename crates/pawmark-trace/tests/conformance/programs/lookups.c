#include "common.h"
#include <dirent.h>
#include <sys/mman.h>

int main(void) {
    struct stat status;
    struct statx extended;
    char buffer[64] = "link";
    make_file("file", "");
    make_file("name", "absent-page");
    CHECK(mkdir("folder", 0755) == 0 && symlink("file", "link") == 0);
    CHECK(symlink("folder", "way") == 0);
    int file = open("file", O_RDONLY);
    int folder = open("folder", O_RDONLY);
    char *untouched = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open("name", O_RDONLY), 0);
    MARK("begin");
    stat("file", &status);                                 // -> lookup Stat ~/file Yes
    lstat("link", &status);                                // -> lookup Stat ~/link nofollow Yes
    fstatat(folder, "absent", &status, 0);                 // -> lookup Stat ~/folder/absent No
    statx(folder, "..", 0, 0, &extended);                  // -> lookup Stat ~/folder/.. Yes
    access(untouched, F_OK);                               // -> lookup Access ~/absent-page No
    faccessat(folder, "../file", R_OK, 0);                 // -> lookup Access ~/folder/../file Yes
    readlink("file", buffer, sizeof buffer);               // -> lookup ReadLink ~/file nofollow Yes
    syscall(SYS_readlinkat, AT_FDCWD, buffer, buffer, 64); // -> lookup ReadLink ~/link nofollow Yes
    fstat(file, &status);
    fstatat(folder, "named", &status, AT_EMPTY_PATH); // -> lookup Stat ~/folder/named No
    statx(file, "", AT_EMPTY_PATH, 0, &extended);
    stat("/dev/null/pawmark/by stat", &status);  // -> marker by stat
    open("/dev/null/pawmark/\xfe/..", O_RDONLY); // -> marker \xfe/..
    DIR *listing = fdopendir(folder);
    while (readdir(listing)) // -> list ~/folder
        continue;
    chdir("way");         // -> lookup Other ~/way Yes
    access("here", F_OK); // -> lookup Access ~/folder/here No
    chdir("/");           // -> lookup Other / Yes
    access("dev", F_OK);  // -> lookup Access /dev Yes
    chdir("dev");         // -> lookup Other /dev Yes
    access("null", F_OK); // -> lookup Access /dev/null Yes
    MARK("end");
}
