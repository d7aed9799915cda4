/* Answers each row of one file into another, since Windows would alter bytes on the standard streams. */
#include <stdio.h>
#include <stdlib.h>

#include "treegen_harness.h"

static FILE *rows;

static void take(void *to, size_t size)
{
    if (fread(to, 1, size, rows) != size) {
        exit(ferror(rows) ? EXIT_FAILURE : EXIT_SUCCESS);
    }
}

int main(void)
{
    static uint32_t answer[ANSWER_WORDS];
    FILE *answers = fopen("rows.out", "wb");
    rows = fopen("rows.in", "rb");
    if (rows && answers) {
        do {
            treegen_harness_answer(treegen_harness_load(take), answer);
        } while (fwrite(answer, sizeof answer, 1, answers));
    }
    return EXIT_FAILURE;
}
