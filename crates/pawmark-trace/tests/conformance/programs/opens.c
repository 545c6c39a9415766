#include "common.h"
#include <linux/openat2.h>

int main(void) {
    make_file("old", "text");
    CHECK(mkdir("folder", 0755) == 0 && symlink("old", "link") == 0);
    CHECK(symlink("target", "dangling") == 0);
    MARK("begin");
    open("old", O_RDONLY);                         // -> open ~/old read
    open("old", O_WRONLY | O_CREAT, 0644);         // -> open ~/old write
    open("old", O_RDWR | O_TRUNC);                 // -> open ~/old read write truncated
    open("new", O_RDWR | O_CREAT, 0644);           // -> open ~/new read write created
    open("only", O_RDWR | O_CREAT | O_EXCL, 0644); // -> open ~/only read write created
    open("only", O_RDWR | O_CREAT | O_EXCL, 0644); // -> lookup Open ~/only nofollow Yes
    creat("made", 0644);                           // -> open ~/made write created truncated
    open("link", O_RDONLY);                        // -> open ~/link = ~/old read
    open("dangling", O_WRONLY | O_CREAT, 0644);    // -> open ~/dangling = ~/target write created
    open("absent", O_RDONLY);                      // -> lookup Open ~/absent No
    open("old/below", O_RDONLY);                   // -> lookup Open ~/old/below No
    open("old", O_RDONLY | O_DIRECTORY);           // -> lookup Open ~/old Unsure
    open("link", O_PATH | O_NOFOLLOW);             // -> lookup Other ~/link nofollow Yes
    open("\xff\n\x01 x", O_WRONLY | O_CREAT, 0);   // -> open ~/\xff\n\x01 x write created
    open("a (deleted)", O_WRONLY | O_CREAT, 0);    // -> open ~/a (deleted) write created
    int folder = open("folder", O_RDONLY);         // -> open ~/folder read folder
    openat(folder, "../old", O_RDONLY);            // -> open ~/folder/../old = ~/old read
    openat(folder, "/dev/null", O_RDONLY);         // -> open /dev/null read
    open("./folder//", O_RDONLY);                  // -> open ~/./folder// = ~/folder read folder
    open("old/", O_RDONLY);                        // -> lookup Open ~/old/ No
    struct open_how how = {.flags = O_WRONLY | O_CREAT, .mode = 0644};
    syscall(SYS_openat2, folder, "how", &how, sizeof how); // -> open ~/folder/how write created
    syscall(SYS_openat, AT_FDCWD, 1L, O_RDONLY);
    open("", O_RDONLY);
    MARK("end");
}
