"""The Arduino framework of the stand-in platforms. Each board's manifest says where its core lies."""

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
board = env.BoardConfig()
core = board.get("build.core_folder")
env.Append(
    CPPPATH=[core, board.get("build.variant_folder", core)],
    # Debian's avr-g++ lacks the DECIMAL_DIG that Debian's Arduino core uses.
    CPPDEFINES=[("ARDUINO", 10819), ("F_CPU", "$BOARD_F_CPU"), ("DECIMAL_DIG", "__DECIMAL_DIG__")],
)
env.Prepend(LIBS=[env.BuildLibrary("$BUILD_DIR/core", core)])
