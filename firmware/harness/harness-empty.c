/* A model that does nothing. Sizes are measured against it, and compilers are tried on it. */
#include <stdint.h>

uint32_t treegen_harness_predict(void)
{
    return 0;
}
