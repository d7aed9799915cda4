// An Arduino whose serial port is standard input and output, to test firmware under the sanitizers.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct SerialPort {
    void begin(unsigned long) {}

    // The worst that a board can do: it reads nothing until all has come, and loses what its ring cannot hold.
    int read()
    {
        if (next == held) {
            const ssize_t arrived = ::read(0, ring, getenv("PATIENT_SENDER") ? 63 : sizeof ring);
            if (arrived <= 0) {
                exit(0);
            }
            next = 0;
            held = arrived < 63 ? arrived : 63;
        }
        return ring[next++];
    }

    size_t write(const uint8_t *bytes, size_t count) { return static_cast<size_t>(::write(1, bytes, count)); }

    uint8_t ring[4096];
    ssize_t next, held;
};
static SerialPort Serial;

inline void yield() {}

inline uint32_t micros()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<uint32_t>(now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

void setup();
void loop();

int main()
{
    for (setup();;) {
        loop();
    }
}
