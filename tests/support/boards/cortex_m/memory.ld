/* The builder defines flash_start, flash_size and ram_size from the board's manifest. */
ENTRY(on_reset)

MEMORY {
    FLASH (rx) : ORIGIN = flash_start, LENGTH = flash_size
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = ram_size
}

stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
        . = ALIGN(4);
        constructors_start = .;
        KEEP(*(.init_array))
        constructors_end = .;
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(4) { data_start = .; *(.data .data.*) data_end = .; } > RAM AT > FLASH
    data_image = LOADADDR(.data);
    .bss : { *(.bss .bss.* COMMON) bss_end = .; end = .; } > RAM
}
