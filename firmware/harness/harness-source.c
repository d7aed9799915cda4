/* The adapter for a hand-written treegen_harness_predict(), which gets each row's bytes as they are. */
#include "treegen_harness.h"

const void *treegen_harness_load(void (*take)(void *to, size_t size))
{
    static uint64_t row[(ROW_BYTES + 7) / 8];
    take(row, ROW_BYTES);
    return row;
}

void treegen_harness_answer(const void *input, void *answer)
{
    uint32_t *words = answer;
    words[0] = treegen_harness_predict(input, (float *)(words + 1));
}
