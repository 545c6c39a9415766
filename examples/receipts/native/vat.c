/* Prints the VAT rate of a country. */
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
    FILE *rates = count == 2 ? fopen("data/vat.csv", "r") : NULL;
    if (!rates) {
        return 2;
    }
    char line[64];
    int status = 1;
    while (fgets(line, sizeof line, rates)) {
        char *comma = strchr(line, ',');
        if (comma) {
            *comma = 0;
            if (strcmp(line, arguments[1]) == 0) {
                status = fputs(comma + 1, stdout) < 0;
            }
        }
    }
    return fclose(rates) == 0 ? status : 2;
}
