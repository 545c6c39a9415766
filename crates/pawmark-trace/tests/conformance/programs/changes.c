#include "common.h"
#include <sys/mman.h>

int main(void) {
    make_file("a", "");
    make_file("b", "");
    int file = open("a", O_RDWR);
    int here = open(".", O_RDONLY);
    int memory = memfd_create("memory", 0);
    MARK("begin");
    mkdir("d", 0755);                                    // -> create ~/d Folder
    mkdirat(here, "d", 0755);                            // -> lookup Other ~/d nofollow Yes
    mkfifo("pipe", 0644);                                // -> create ~/pipe Node
    symlinkat("../x", here, "s");                        // -> create ~/s -> ../x
    link("a", "d/hard");                                 // -> link ~/a ~/d/hard
    rename("b", "d/b");                                  // -> rename ~/b ~/d/b
    renameat2(here, "s", here, "pipe", RENAME_EXCHANGE); // -> exchange ~/s ~/pipe
    // -> lookup Other ~/absent nofollow Unsure
    // -> lookup Other ~ Unsure
    // -> lookup Other ~/c nofollow Unsure
    rename("absent", "c");
    truncate("a", 1);                                   // -> alter Content ~/a
    ftruncate(file, 2);                                 // -> alter Content ~/a
    chmod("a", 0600);                                   // -> alter Attributes ~/a
    chmod("absent", 0);                                 // -> lookup Other ~/absent No
    futimens(file, NULL);                               // -> alter Dates ~/a
    utimensat(here, "pipe", NULL, AT_SYMLINK_NOFOLLOW); // -> alter Dates ~/pipe nofollow
    unlink("a");                                        // -> remove ~/a
    ftruncate(file, 0);
    ftruncate(memory, 1);
    unlink("a");                       // -> lookup Other ~/a nofollow No
    unlinkat(here, "d", AT_REMOVEDIR); // -> lookup Full ~/d nofollow Yes
    mkdir("e", 0755);                  // -> create ~/e Folder
    // -> lookup Other ~/e nofollow Yes
    // -> lookup Full ~/d nofollow Yes
    rename("e", "d");
    MARK("end");
}
