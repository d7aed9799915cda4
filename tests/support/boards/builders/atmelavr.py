"""Stands in for PlatformIO's AVR platform, with the system's avr-gcc, Arduino core and avrdude."""

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
env.Append(CCFLAGS=["-mmcu=$BOARD_MCU", "-flto"], ASPPFLAGS=["-mmcu=$BOARD_MCU"])
env.Append(LINKFLAGS=["-mmcu=$BOARD_MCU", "-flto"])
env.Replace(
    CROSS="avr-",
    UPLOADCMD='avrdude -q -D -p $BOARD_MCU -c $UPLOAD_PROTOCOL -b $UPLOAD_SPEED -P "$UPLOAD_PORT" '
    "-U flash:w:$SOURCE:i",
)
env.SConscript("embedded.py")
