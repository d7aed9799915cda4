"""The blocks of a function, ordered so that each follows all that lead to it, and loops stay together."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from treegen.chips.bound.instructions import Core, Instruction, Step
from treegen.chips.bound.machine_state import MachineState, NoBoundError
from treegen.chips.image import Image

_LAST = 2**32
_LONGEST_INSTRUCTION = 18  # bytes: an IT and the four that it guards
# These finish a `switch` for whoever jumps to them, so each counts as part of that jump.
_SWITCH_HELPERS = ("__gnu_thumb1_case_", "__tablejump")


@dataclass(eq=False)
class Block:
    start: int
    instructions: list[Instruction]
    end: int
    successors: tuple[int, ...]
    calls: bool
    is_join: bool = True
    order: tuple[int, ...] = ()
    loops: tuple["Loop", ...] = ()
    """Those around it, outermost first."""
    exits: tuple["Loop", ...] = ()
    """Those that it may leave."""

    @cached_property
    def steps(self) -> list[Step]:
        return [step for own in self.instructions for step in own.steps]

    @cached_property
    def cost(self) -> int:
        return sum(own.cost for own in self.instructions)

    @property
    def is_computed(self) -> bool:
        """Whether a register says where it goes, as in a return or a `switch`."""
        return self.instructions[-1].flow != "on" and self.instructions[-1].target is None


@dataclass(eq=False)
class Loop:
    head: Block
    shifted: int
    """If it works on registers alone, how many of them it shifts."""
    order: tuple[int, ...] = ()
    """Of the end of a trip, where paths wait for each other."""


class MachineCode:
    """A linked program, decoded as far as it is reached."""

    def __init__(self, image: Image, core: Core) -> None:
        self.core, self.contents = core, list(image.contents)
        self.instructions: dict[int, Instruction] = {}
        self._functions = {address & ~1 for name, address in image.symbols.items() if name[:1] not in "$."}
        self._helpers = {at & ~1 for name, at in image.symbols.items() if name.startswith(_SWITCH_HELPERS)}
        self._graphs: dict[int, Graph] = {}

    def code(self, address: int, size: int) -> bytes:
        for start, data in self.contents:
            if 0 <= address - start < len(data):
                return data[address - start : address - start + size]
        return b""

    def constant(self, address: int, size: int) -> int | None:
        data = self.code(address - self.core.flash_address, size) if address < 0x2000_0000 else b""
        return int.from_bytes(data, "little") if len(data) == size else None

    def instruction(self, address: int) -> Instruction:
        if address not in self.instructions:
            self.instructions[address] = self._decode(address)
        return self.instructions[address]

    def _decode(self, address: int) -> Instruction:
        def refuse(_: MachineState) -> None:
            raise NoBoundError(f"treegen cannot follow the instruction at {address:#x}")

        try:
            own = self.core.decode(self.code(address, _LONGEST_INSTRUCTION), address)
        except (LookupError, ValueError):  # it may be data that no path reaches
            return Instruction(2, 0, (refuse,), "jump")
        if own.target in self._helpers:
            at, size = own.target, own.size
            while own.target is not None or own.flow == "on":
                after = self.instruction(at)
                own = after._replace(cost=own.cost + after.cost, steps=own.steps + after.steps)
                at += after.size
            return own._replace(size=size)
        if own.flow == "call" and own.target and own.target not in self._functions:
            # It may be a short way to make room on the stack, or a jump too far for a branch.
            is_jump = own.target == address + own.size or self.core.jumps_by_calls
            return own._replace(flow="jump") if is_jump else own
        return own

    def shifted(self, instructions: list[Instruction]) -> int:
        """Count the registers that this code and its callees shift, or return 0 if they use memory."""
        called, instructions = set(), instructions.copy()
        for own in instructions:  # the list grows
            if own.uses_memory or (own.flow == "call" and own.target is None):
                return 0
            if own.flow == "call" and own.target is not None and own.target not in called:
                called.add(own.target)
                blocks = self.graph(own.target).blocks.values()
                instructions += (each for block in blocks for each in block.instructions)
        return len({own.shifts for own in instructions} - {None})

    def graph(self, entry: int) -> "Graph":
        if entry not in self._graphs:
            self._graphs[entry] = Graph(self)
            self._graphs[entry].extend([entry], (entry,), ())
        return self._graphs[entry]


@dataclass
class Graph:
    program: MachineCode
    blocks: dict[int, Block] = field(default_factory=dict)

    def extend(self, roots: Iterable[int], order: tuple[int, ...], loops: tuple[Loop, ...]) -> None:
        """Add what these addresses lead to, just after `order`. A `switch` gets its cases in this way."""
        roots = [root for root in roots if root not in self.blocks]
        new = self._discover(roots)
        ranks = {start: rank for rank, start in enumerate(_reverse_postorder(roots, new), len(self.blocks))}
        sources: dict[int, list[int]] = {start: [] for start in new}
        for block in new.values():
            block.loops, block.order = loops, order
            for successor in block.successors:
                sources.get(successor, []).append(block.start)
        for head, rank in ranks.items():  # outer loops come first
            body, waiting = set(), [start for start in sources[head] if ranks[start] >= rank]
            while waiting:
                if (start := waiting.pop()) not in body and ranks[start] >= rank:
                    body.add(start)
                    waiting += sources[start] * (start != head)
            if body:
                shifted = self.program.shifted([own for start in body for own in new[start].instructions])
                loop = Loop(new[head], shifted, (*new[head].order, rank, _LAST))
                for block in map(new.__getitem__, body):
                    block.loops += (loop,)
                    block.order += (rank,)
                    block.exits += (loop,) * (block.is_computed or not body.issuperset(block.successors))
        for start, block in new.items():
            block.order += (ranks[start],)
            block.is_join = len(sources[start]) > 1
        self.blocks |= new

    def _discover(self, roots: list[int]) -> dict[int, Block]:
        leaders, seen, waiting = set(roots), set(), roots.copy()
        while waiting:
            if (address := waiting.pop()) not in seen and address not in self.blocks:
                seen.add(address)
                own = self.program.instruction(address)
                waiting += (following := _successors(own, address + own.size))
                leaders.update(following * (own.flow != "on"))
        blocks = {}
        for start in leaders - self.blocks.keys():
            inside, end = list[Instruction](), start
            while not inside or (inside[-1].flow == "on" and end not in leaders and end not in self.blocks):
                inside.append(self.program.instruction(end))
                end += inside[-1].size
            blocks[start] = Block(start, inside, end, _successors(inside[-1], end), inside[-1].flow == "call")
        return blocks


def _successors(instruction: Instruction, end: int) -> tuple[int, ...]:
    taken = (instruction.target,) if instruction.target is not None and instruction.flow != "call" else ()
    return taken if instruction.flow == "jump" else (*taken, end)


def _reverse_postorder(roots: list[int], blocks: dict[int, Block]) -> list[int]:
    """A `switch` comes before its default, since its cases, which are not known yet, may lead there."""
    finished, seen, waiting = [], set(), [(root, False) for root in roots]
    while waiting:
        start, is_done = waiting.pop()
        if is_done:
            finished.append(start)
        elif start not in seen:
            seen.add(start)
            ahead = [own for own in blocks[start].successors if own in blocks]
            ahead.sort(key=lambda own: bool(blocks[own].successors))
            waiting += [(start, True), *((own, False) for own in ahead)]
    return finished[::-1]
