/* The emulated cores' memory. treegen/chips/emulator.py maps the same regions. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00010000, LENGTH = 16M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M
}

SECTIONS {
    .text : { *(.text .text.*) } > FLASH
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > FLASH
    .data : { *(.data .data.* .sdata .sdata.*) } > RAM
    .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) } > RAM
    end = .;
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
