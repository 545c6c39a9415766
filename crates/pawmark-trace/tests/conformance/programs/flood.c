// Several threads look up far more than any buffer holds.
#include "common.h"

enum { THREADS = 4, LOOKUPS = 3000 };

static void *look(void *unused) {
    char name[4000] = "";
    memset(name, '/', sizeof name - 1);
    for (int count = 0; count < LOOKUPS; count++)
        access(name, F_OK);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++)
        CHECK(pthread_create(&threads[index], NULL, look, NULL) == 0);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
}
