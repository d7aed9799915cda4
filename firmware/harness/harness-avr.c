/* Firmware for the simulated AVR. Rows and answers pass through a spare register, which simavr-runner.c serves. */
#include <avr/io.h>

#include "treegen_harness.h"

static void take(void *to, size_t size)
{
    for (uint8_t *byte = to; size--;) {
        *byte++ = GPIOR1;
    }
}

int main(void)
{
    static uint32_t answer[ANSWER_WORDS];
    for (;;) {
        treegen_harness_answer(treegen_harness_load(take), answer);
        for (size_t i = 0; i < sizeof answer; i++) {
            GPIOR1 = ((const uint8_t *)answer)[i];
        }
    }
}
