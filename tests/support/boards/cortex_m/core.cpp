// Start-up, serial port and clock for the nRF51 and the STM32F405. Enough for QEMU, which needs no pins set up.
#include "Arduino.h"

static volatile uint32_t &reg(uint32_t address)
{
    return *reinterpret_cast<volatile uint32_t *>(address);
}

// Naps until the serial port's interrupt is pending, so that an idle board costs the host nothing.
static int nap(uint32_t interrupt)
{
    const uint32_t word = interrupt / 32 * 4, mask = 1u << interrupt % 32;
    __asm volatile("cpsid i"); // wake, but run no handler
    reg(0xE000E100 + word) = mask; // NVIC: enable
    __asm volatile("wfi");
    reg(0xE000E280 + word) = mask; // NVIC: clear pending
    return -1;
}

SerialPort Serial;

#ifdef NRF51

enum : uint32_t {
    UART = 0x40002000, START_RX = UART, START_TX = UART + 0x008, RX_READY = UART + 0x108,
    TX_READY = UART + 0x11C, INTERRUPTS = UART + 0x304, ENABLE = UART + 0x500,
    RXD = UART + 0x518, TXD = UART + 0x51C, UART_INTERRUPT = 2,
    TIMER = 0x40008000, START = TIMER, CAPTURE = TIMER + 0x040, BIT_MODE = TIMER + 0x508,
    PRESCALER = TIMER + 0x510, CAPTURED = TIMER + 0x540,
};

static void start_clock()
{
    reg(BIT_MODE) = 3;  // 32 bits
    reg(PRESCALER) = 4; // 16 MHz / 2^4
    reg(START) = 1;
}

unsigned long micros()
{
    reg(CAPTURE) = 1;
    return reg(CAPTURED);
}

void SerialPort::begin(unsigned long)
{
    reg(ENABLE) = 4;
    reg(INTERRUPTS) = 1 << 2; // on RX_READY
    reg(START_RX) = 1;
    reg(START_TX) = 1;
}

int SerialPort::read()
{
    if (!reg(RX_READY)) {
        return nap(UART_INTERRUPT);
    }
    reg(RX_READY) = 0;
    return static_cast<uint8_t>(reg(RXD));
}

size_t SerialPort::write(uint8_t byte)
{
    reg(TX_READY) = 0;
    reg(TXD) = byte;
    while (!reg(TX_READY)) {
    }
    return 1;
}

#else

enum : uint32_t {
    USART = 0x40011000, STATUS = USART, DATA = USART + 0x04, CONTROL = USART + 0x0C,
    RECEIVED = 1 << 5, EMPTY = 1 << 7, ON_BOTH_WAYS = 1 << 13 | 1 << 3 | 1 << 2, USART_INTERRUPT = 37,
    TIMER = 0x40000000, RUN = TIMER, COUNT = TIMER + 0x24, PRESCALER = TIMER + 0x28,
};

static void start_clock()
{
    reg(PRESCALER) = 999; // QEMU feeds this timer 1 GHz
    reg(RUN) = 1;
}

unsigned long micros()
{
    return reg(COUNT);
}

void SerialPort::begin(unsigned long)
{
    reg(CONTROL) = ON_BOTH_WAYS | RECEIVED; // the same bit enables the interrupt
}

int SerialPort::read()
{
    return reg(STATUS) & RECEIVED ? static_cast<uint8_t>(reg(DATA)) : nap(USART_INTERRUPT);
}

size_t SerialPort::write(uint8_t byte)
{
    while (!(reg(STATUS) & EMPTY)) {
    }
    reg(DATA) = byte;
    return 1;
}

#endif

void delay(unsigned long milliseconds)
{
    for (unsigned long start = micros(); micros() - start < 1000 * milliseconds;) {
    }
}

extern "C" {

extern char data_image[], data_start[], data_end[], bss_end[], stack_top[];
extern void (*constructors_start[])(), (*constructors_end[])();

void on_reset()
{
#ifdef __ARM_FP
    reg(0xE000ED88) |= 0xFu << 20; // CPACR: allow the FPU
#endif
    memcpy(data_start, data_image, static_cast<size_t>(data_end - data_start));
    memset(data_end, 0, static_cast<size_t>(bss_end - data_end));
    for (auto constructor = constructors_start; constructor < constructors_end; constructor++) {
        (*constructor)();
    }
    start_clock();
    setup();
    for (;;) {
        loop();
    }
}

static void on_fault()
{
    for (;;) {
    }
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[3])();
} vectors = {stack_top, {on_reset, on_fault, on_fault}};
}
