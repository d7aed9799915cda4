/* The program whose growth is a model's flash. It is linked, and never run.
 *
 * Like most firmware that reads sensors, it already does float arithmetic and copies memory, so a
 * model is not charged for those routines.
 */
#include "treegen_harness.h"

volatile float x, y;
volatile int32_t whole;
volatile uint32_t natural;
void *volatile here, *volatile there;

#ifdef __AVR__
#define treegen_harness_start main
#endif

int treegen_harness_start(void)
{
    for (;;) {
        x = (x + y) * (x - y) / (float)whole + (float)natural;
        whole = x < y;
        whole = x <= y;
        whole = x == y;
        whole = x >= y;
        whole = x > y;
        whole = __builtin_isunordered(x, y);
        __builtin_memset(here, 0, natural);
        __builtin_memcpy(here, there, natural);
        natural = treegen_harness_predict(here, there);
    }
}
