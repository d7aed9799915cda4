"""What the stand-ins for embedded platforms share: GCC, a hex file, and the upload target."""

from SCons.Script import COMMAND_LINE_TARGETS, Default, DefaultEnvironment

TOOLS = {"CC": "gcc", "CXX": "g++", "LINK": "gcc", "AR": "gcc-ar", "RANLIB": "gcc-ranlib", "SIZETOOL": "size"}
HEX_FILE = "$BUILD_DIR/${PROGNAME}.hex"

env = DefaultEnvironment()
for variable, tool in TOOLS.items():
    env[variable] = env["CROSS"] + tool
env.Replace(PROGNAME="firmware", PROGSUFFIX=".elf")

# As Arduino does, build for size, and without C++'s run-time library.
env.Append(CCFLAGS=["-Os", "-fdata-sections", "-ffunction-sections"], LINKFLAGS=["-Os", "-Wl,--gc-sections"])
env.Append(
    CXXFLAGS=["-std=gnu++11", *(f"-fno-{part}" for part in ("rtti", "exceptions", "threadsafe-statics"))]
)


def hex_file():
    """`pio test` builds first, and then uploads with the target `nobuild`."""
    if "nobuild" in COMMAND_LINE_TARGETS:
        return env.File(HEX_FILE)
    convert = "${CROSS}objcopy --output-target=ihex --remove-section=.eeprom $SOURCE $TARGET"
    return env.Command(HEX_FILE, env.BuildProgram(), convert)


firmware = hex_file()
Default(firmware)
env.AddPlatformTarget("upload", firmware, "$UPLOADCMD")
env.AlwaysBuild(env.Alias("nobuild", firmware))
