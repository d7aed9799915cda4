/* Rows in, answers out: what an adapter gives the program that drives it, on a host, simulator or board. */
#ifndef TREEGEN_HARNESS_H
#define TREEGEN_HARNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The fingerprint of the model that was compiled in. */
uint32_t treegen_harness_id(void);

/* Pulls one packed row through `take` into the model's own input type, and returns that input. */
const void *treegen_harness_load(void (*take)(void *to, size_t size));

/* The call to time. It returns a class or a float's bits, or fills `outputs` where there are several. */
uint32_t treegen_harness_predict(const void *input, float *outputs);

/* Fills `answer`, which is aligned to 4 bytes, with 32-bit words: the class, the outputs, the rule. */
void treegen_harness_answer(const void *input, void *answer);

#ifdef __cplusplus
}
#endif

#endif
