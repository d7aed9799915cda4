"""Stands in for PlatformIO's Cortex-M platforms. QEMU's gdb server takes the place of a probe."""

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
board = env.BoardConfig()
cpu = ["-mthumb", *board.get("build.cpu_flags")]
memory = {
    "flash_start": board.get("build.flash_start"),
    "flash_size": board.get("upload.maximum_size"),
    "ram_size": board.get("upload.maximum_ram_size"),
}
env.Append(CCFLAGS=cpu, LINKFLAGS=[*cpu, "-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs"])
env.Append(LINKFLAGS=[f"-Wl,--defsym={symbol}={value}" for symbol, value in memory.items()])
env.Replace(
    CROSS="arm-none-eabi-",
    LDSCRIPT_PATH=f'"{board.get("build.core_folder")}/memory.ld"',
    UPLOADCMD='gdb-multiarch -nx -batch ${SOURCE.base}.elf -ex "target remote ${UPLOAD_PORT}.gdb" '
    '-ex load -ex "monitor system_reset" -ex detach',
)
env.SConscript("embedded.py")
