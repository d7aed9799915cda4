"""Stands in for PlatformIO's AVR platform, with the system's avr-gcc, Arduino core and avrdude."""

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
env.Append(CCFLAGS=["-mmcu=$BOARD_MCU", "-flto"], ASPPFLAGS=["-mmcu=$BOARD_MCU"])
env.Append(LINKFLAGS=["-mmcu=$BOARD_MCU", "-flto"])
avrdude = [
    "avrdude",
    '-P "$UPLOAD_PORT" -b $UPLOAD_SPEED',
    "-c $UPLOAD_PROTOCOL -p $BOARD_MCU",
    "-D",  # a bootloader erases each page as it writes it
    "-q -U flash:w:$SOURCE:i",
]
env.Replace(CROSS="avr-", UPLOADCMD=" ".join(avrdude))
env.SConscript("embedded.py")
