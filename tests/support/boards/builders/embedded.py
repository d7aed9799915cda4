"""What the stand-ins for embedded platforms share: GCC, a hex file, and the upload target."""

from SCons.Script import COMMAND_LINE_TARGETS, Default, DefaultEnvironment

env = DefaultEnvironment()
tools = {"CC": "gcc", "CXX": "g++", "LINK": "gcc", "AR": "gcc-ar", "RANLIB": "gcc-ranlib", "SIZETOOL": "size"}
env.Replace(
    PROGNAME="firmware", PROGSUFFIX=".elf", **{key: env["CROSS"] + tool for key, tool in tools.items()}
)
env.Append(
    CCFLAGS=["-Os", "-ffunction-sections", "-fdata-sections"],
    CXXFLAGS=["-std=gnu++11", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"],
    LINKFLAGS=["-Os", "-Wl,--gc-sections"],
)

image = "$BUILD_DIR/firmware.hex"
if "nobuild" not in COMMAND_LINE_TARGETS:
    image = env.Command(image, env.BuildProgram(), "${CROSS}objcopy -O ihex -R .eeprom $SOURCE $TARGET")
env.AlwaysBuild(env.Alias("nobuild", image))
env.AddPlatformTarget("upload", image, "$UPLOADCMD")
Default(image)
