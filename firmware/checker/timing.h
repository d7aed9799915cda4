// Times the model by the board's own clock.
#pragma once

#include <Arduino.h>

#include "checker_config.h"
#include "treegen_harness.h"

namespace checker {

struct Timing {
    uint32_t calls;
    uint32_t microseconds;
    uint32_t overhead_microseconds; // of as many calls to a function that does nothing
};

using Predict = uint32_t (*)(const void *input, float *outputs);

inline uint32_t time_calls(uint32_t calls, Predict predict, const void *input, float *outputs)
{
    const volatile Predict opaque = predict; // so that the compiler can neither merge nor drop the calls
    const uint32_t start = micros();
    while (calls--) {
        opaque(input, outputs);
    }
    return micros() - start;
}

// A prediction can be quicker than the clock's tick, so time as many as fill a few milliseconds.
inline Timing time_model(const void *input, float *outputs)
{
    constexpr uint32_t kEnoughMicroseconds = 4000, kMostCalls = 1UL << 20;
    const Predict do_nothing = [](const void *, float *) { return uint32_t(); };

    for (uint32_t calls = kCallsAnAnswer;; calls *= 2) {
        const uint32_t elapsed = time_calls(calls, treegen_harness_predict, input, outputs);
        if (elapsed >= kEnoughMicroseconds || calls >= kMostCalls) {
            return {calls, elapsed, time_calls(calls, do_nothing, input, outputs)};
        }
    }
}

} // namespace checker
