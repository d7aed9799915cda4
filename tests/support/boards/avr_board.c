/* A 16 MHz AVR board in simavr, with a real bootloader and a pseudo-terminal for its USB port.
 *
 *     avr_board MCU BOOTLOADER.hex PORT
 *
 * PORT becomes a link to the terminal. Opening it resets the chip, as DTR does on an Arduino.
 * If there is a file PORT.signal, each analogRead(A0) takes the next count in it, round and round.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>

enum { CLOCK_HZ = 16000000, SLICES_A_SECOND = 1000, NANOSECONDS = 1000000000, MILLIVOLTS = 5000, FULL_SCALE = 1023 };

static int terminal;
static bool uart_has_room;
static char *signal_path;
static FILE *counts;

static void convert(avr_irq_t *irq, uint32_t value, void *pin)
{
    unsigned count = 0;
    if (counts && fscanf(counts, "%u", &count) != 1) {
        rewind(counts);
        count = fscanf(counts, "%u", &count) == 1 ? count : 0;
    }
    avr_raise_irq(pin, (count * MILLIVOLTS + FULL_SCALE - 1) / FULL_SCALE);
}

static void transmit(avr_irq_t *irq, uint32_t value, void *unused)
{
    uint8_t byte = value;
    ssize_t sent = write(terminal, &byte, 1); /* with nobody listening it is lost, as on a wire */
    (void)sent;
}

static void note_room(avr_irq_t *irq, uint32_t value, void *room)
{
    uart_has_room = room != NULL;
}

static avr_irq_t *uart(avr_t *chip, int line)
{
    return avr_io_getirq(chip, AVR_IOCTL_UART_GETIRQ('0'), line);
}

static void press_reset(avr_t *chip)
{
    uint32_t no_echo_or_naps = 0;
    avr_reset(chip);
    avr_ioctl(chip, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo_or_naps);
    avr_regbit_set(chip, chip->reset_flags.extrf); /* any other reset makes Optiboot start the sketch at once */
    uart_has_room = false;
    if (counts) {
        fclose(counts);
    }
    counts = fopen(signal_path, "r");
}

static void burn_bootloader(avr_t *chip, const char *path)
{
    ihex_chunk_p chunks;
    int count = read_ihex_chunks(path, &chunks);
    if (count < 1) {
        errx(1, "cannot read %s", path);
    }
    for (ihex_chunk_p chunk = chunks; chunk < chunks + count; chunk++) {
        if (chunk->baseaddr + chunk->size - 1 > chip->flashend) {
            errx(1, "%s runs past the end of flash", path);
        }
        memcpy(chip->flash + chunk->baseaddr, chunk->data, chunk->size);
    }
    chip->reset_pc = chunks->baseaddr;
    chip->codeend = chip->flashend;
}

/* Returns a descriptor that tells of each opening and closing of the port. */
static int plug_in(const char *port)
{
    terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    if (terminal < 0 || grantpt(terminal) || unlockpt(terminal)) {
        err(1, "no pseudo-terminal");
    }
    /* This end stays open, so that the settings last from one client to the next. */
    int far_end = open(ptsname(terminal), O_RDWR | O_NOCTTY);
    struct termios settings;
    tcgetattr(far_end, &settings);
    cfmakeraw(&settings);
    tcsetattr(far_end, TCSANOW, &settings);

    int events = inotify_init1(IN_NONBLOCK);
    if (inotify_add_watch(events, ptsname(terminal), IN_OPEN | IN_CLOSE) < 0 ||
        symlink(ptsname(terminal), port)) {
        err(1, "cannot make %s", port);
    }
    return events;
}

static void run_one_slice(avr_t *chip)
{
    uint8_t byte;
    while (uart_has_room && read(terminal, &byte, 1) == 1) {
        avr_raise_irq(uart(chip, UART_IRQ_INPUT), byte); /* the UART lets these in at its baud rate */
    }
    avr_cycle_count_t start = chip->cycle;
    while (chip->cycle - start < CLOCK_HZ / SLICES_A_SECOND) {
        int state = avr_run(chip);
        if (state == cpu_Done || state == cpu_Crashed) {
            return;
        }
    }
}

int main(int argc, char **argv)
{
    avr_t *chip = argc == 4 ? avr_make_mcu_by_name(argv[1]) : NULL;
    if (!chip) {
        errx(2, "usage: avr_board MCU BOOTLOADER.hex PORT");
    }
    avr_init(chip);
    chip->frequency = CLOCK_HZ;
    chip->vcc = chip->avcc = MILLIVOLTS;
    burn_bootloader(chip, argv[2]);
    if (asprintf(&signal_path, "%s.signal", argv[3]) < 0) {
        err(1, "no memory");
    }
    avr_irq_t *adc = avr_io_getirq(chip, AVR_IOCTL_ADC_GETIRQ, 0);
    avr_irq_register_notify(adc + ADC_IRQ_OUT_TRIGGER, convert, adc + ADC_IRQ_ADC0);
    avr_irq_register_notify(uart(chip, UART_IRQ_OUTPUT), transmit, NULL);
    avr_irq_register_notify(uart(chip, UART_IRQ_OUT_XON), note_room, &uart_has_room);
    avr_irq_register_notify(uart(chip, UART_IRQ_OUT_XOFF), note_room, NULL);

    /* Each client begins with a reset, so the chip can rest between clients and spare the tests a core. */
    int events = plug_in(argv[3]);
    bool has_client = false;
    for (pid_t owner = getppid(); getppid() == owner;) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_nsec += NANOSECONDS / SLICES_A_SECOND;
        due.tv_sec += due.tv_nsec / NANOSECONDS;
        due.tv_nsec %= NANOSECONDS;

        struct inotify_event event;
        while (read(events, &event, sizeof event) > 0) {
            has_client = event.mask & IN_OPEN;
            if (has_client) {
                press_reset(chip);
            }
        }
        if (has_client) {
            run_one_slice(chip);
        }
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL); /* bootloaders time out in real time */
    }
    return 0;
}
