/* Runs harness-avr.c in simavr, from flash.bin and rows.in to rows.out.
 *
 * usage: simavr-runner PART TIMED_ADDRESS STATIC_END CYCLE_LIMIT
 *
 * For each call of the function at TIMED_ADDRESS, costs.out gets two 32-bit words: its cycles, from
 * the first instruction through the return, and its bytes of stack.
 */
#include <stdio.h>
#include <stdlib.h>

#include <simavr/sim_avr.h>
#include <simavr/sim_io.h>

enum { GPIOR1 = 0x4A };
enum { FINISHED, UNUSABLE, CRASHED, HUNG, OUT_OF_RAM };

static FILE *rows, *answers;
static avr_cycle_count_t last_read;

static uint8_t give_byte(avr_t *avr, avr_io_addr_t address, void *unused)
{
    int byte = getc(rows);
    if (byte == EOF) {
        exit(FINISHED);
    }
    last_read = avr->cycle;
    return (uint8_t)byte;
}

static void take_byte(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *unused)
{
    putc(byte, answers);
}

/* A prologue writes the stack pointer's high byte first, so only a write of the low byte settles it. */
static unsigned lowest, stack_pointer;

static void move_stack(avr_t *avr, avr_io_addr_t address, uint8_t low, void *unused)
{
    avr->data[R_SPL] = low;
    stack_pointer = 0;
}

static uint32_t return_address(const avr_t *avr)
{
    uint32_t words = 0;
    for (int i = 1; i <= avr->address_size; i++) {
        words = words << 8 | avr->data[stack_pointer + i];
    }
    return 2 * words;
}

int main(int argc, char **argv)
{
    avr_t *avr = argc == 5 ? avr_make_mcu_by_name(argv[1]) : NULL;
    FILE *image = fopen("flash.bin", "rb"), *costs = fopen("costs.out", "wb");
    rows = fopen("rows.in", "rb");
    answers = fopen("rows.out", "wb");
    if (!avr || !image || !costs || !rows || !answers || avr_init(avr)) {
        return UNUSABLE;
    }
    const unsigned long timed = atol(argv[2]), static_end = atol(argv[3]), limit = atol(argv[4]);
    avr->codeend = fread(avr->flash, 1, avr->flashend + 1, image);
    avr_register_io_read(avr, GPIOR1, give_byte, NULL);
    avr_register_io_write(avr, GPIOR1, take_byte, NULL);
    avr_register_io_write(avr, R_SPL, move_stack, NULL);

    uint32_t caller = UINT32_MAX, top = 0;
    avr_cycle_count_t entered = 0;
    for (;;) {
        avr_run(avr);
        if (!stack_pointer) {
            stack_pointer = avr->data[R_SPH] << 8 | avr->data[R_SPL];
            lowest = stack_pointer < lowest ? stack_pointer : lowest;
            if (stack_pointer + 1 < static_end || stack_pointer > avr->ramend) {
                return OUT_OF_RAM;
            }
        }
        if (avr->state != cpu_Running || avr->pc == 0) {
            return CRASHED;
        }
        if (avr->cycle - last_read > limit) {
            return HUNG;
        }
        if (avr->pc == timed && caller == UINT32_MAX) {
            top = lowest = stack_pointer;
            caller = return_address(avr);
            entered = avr->cycle;
        } else if (avr->pc == caller) {
            const uint32_t cost[2] = {avr->cycle - entered, top - lowest};
            fwrite(cost, sizeof cost, 1, costs);
            caller = UINT32_MAX;
        }
    }
}
