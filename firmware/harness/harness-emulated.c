/* Firmware for the emulated 32-bit cores. The emulator loads it, sets the stack and calls `start`. */
#include "treegen_harness.h"

/* The emulator reads this, to tell slow work from a hang and to find the row at fault. */
volatile uint32_t treegen_harness_done;

static const uint8_t *next;

static void take(void *to, size_t size)
{
    const uint8_t *from = next;
    uint8_t *byte = to;
    next += size;
    /* Stores are the emulator's slowest instructions, so use few. */
    for (; size >= 4 && (uintptr_t)byte % 4 == 0; size -= 4, from += 4, byte += 4) {
        *(uint32_t *)byte = from[0] | from[1] << 8 | from[2] << 16 | (uint32_t)from[3] << 24;
    }
    while (size--) {
        *byte++ = *from++;
    }
}

void treegen_harness_start(const uint8_t *rows, uint32_t count, uint32_t *answers)
{
    next = rows;
    for (uint32_t row = 0; row < count; treegen_harness_done = ++row) {
        treegen_harness_answer(treegen_harness_load(take), answers + row * ANSWER_WORDS);
    }
}
