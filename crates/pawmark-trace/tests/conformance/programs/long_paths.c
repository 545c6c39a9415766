// A run of n letters is shown as {n}.
#include "common.h"
#include <limits.h>

int main(void) {
    char name[PATH_MAX] = "";
    char component[256] = "";
    memset(component, 'n', 255);
    for (int depth = 0; depth < 15; depth++) {
        strcat(strcat(name, component), "/");
        CHECK(mkdir(name, 0755) == 0);
    }
    int deep = open(name, O_RDONLY);
    strcat(name, component);
    CHECK(strlen(name) == PATH_MAX - 1);
    MARK("begin");
    open(name, O_WRONLY | O_CREAT, 0644); // -> open ~/{4095} write created
    rename(name, name);                   // -> rename ~/{4095} ~/{4095}
    faccessat(deep, component, F_OK, 0);  // -> lookup Access ~/{4095} Yes
    unlink(name);                         // -> remove ~/{4095}
    mkdirat(deep, component, 0755);       // -> create ~/{4095} Folder
    int deeper = open(name, O_RDONLY);    // -> open ~/{4095} read folder
    mkdirat(deeper, "x", 0755);           // -> lost Unreadable
    MARK("end");
}
