"""From generated code to a board: projects, libraries, flashing, and checking on the device."""

from treegen.deploy.boards import KNOWN_BOARDS, Board, find_board
from treegen.deploy.capacity import require_room
from treegen.deploy.checker import Firmware, build_firmware
from treegen.deploy.flashing import BoardRun, flash, free_port, verify_port
from treegen.deploy.packages import PACKAGES, Command, Package, package_files
from treegen.deploy.project import Project, write_project
from treegen.deploy.sketches import resting_sample

__all__ = [
    "KNOWN_BOARDS",
    "PACKAGES",
    "Board",
    "BoardRun",
    "Command",
    "Firmware",
    "Package",
    "Project",
    "build_firmware",
    "find_board",
    "flash",
    "free_port",
    "package_files",
    "require_room",
    "resting_sample",
    "verify_port",
    "write_project",
]
