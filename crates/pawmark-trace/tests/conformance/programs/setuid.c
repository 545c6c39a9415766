#include "common.h"

int main(void) {
    return geteuid() == getuid();
}
