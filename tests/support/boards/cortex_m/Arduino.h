// As much of the Arduino API as treegen's firmware uses, for Cortex-M boards in QEMU.
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct SerialPort {
    void begin(unsigned long baud);
    int read();
    size_t write(uint8_t byte);

    size_t write(const uint8_t *bytes, size_t count)
    {
        for (size_t i = 0; i < count; i++) {
            write(bytes[i]);
        }
        return count;
    }
    void print(const char *text) { write(reinterpret_cast<const uint8_t *>(text), strlen(text)); }
    void println(const char *text)
    {
        print(text);
        print("\r\n");
    }
};
extern SerialPort Serial;

inline void yield() {}
unsigned long micros();
void delay(unsigned long milliseconds);

void setup();
void loop();
