"""Following every path through a function at once, to find the most that any can cost.

A test of an unknown splits a path in two, and paths merge where they meet, keeping what both knew. That
alone bounds branches and counted loops. A loop that would go round for ever, as a table's walker does, gets
another try in which paths merge only if they know the same. Flash is known, so it then takes every way
through the table.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from treegen.chips.bound.graph import Block, Graph, Loop, MachineCode
from treegen.chips.bound.instructions import Step
from treegen.chips.bound.machine_state import LostAddress, MachineState, NoBoundError, Undecided
from treegen.chips.bound.values import Unknown

MOST_STEPS = 5_000_000
"""Instructions followed, with ten for each merge and each split. A step takes about 3 microseconds."""
_MOST_HELD = 3_000_000  # registers, bytes and facts of the paths that wait: some 200 MB
_MOST_CASES = 1024
_FEW_PATHS = 8
_SPARE_STEPS = 50_000

Order: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class _Frame:
    graph: Graph
    order: Order = ()
    loops: tuple[Loop, ...] = ()
    """Those that its callers are in."""
    caller: "tuple[_Frame, Block] | None" = None


@dataclass
class _Trips:
    """Through a loop, since it was last entered."""

    count: int = 0
    was_counted: bool = False
    """Whether known numbers decided one of this trip's exits."""
    input_can_end: bool = False
    _seen: set[Any] = field(default_factory=set)

    def repeats(self, states: list[MachineState], is_exact: bool) -> bool:
        """Whether these know no more than after an earlier trip, and so would go round for ever."""
        if len(states) > _FEW_PATHS:
            return False
        before = len(self._seen)
        ranges = tuple(getattr(own, "most", 0) for own in states[0].registers)  # a shift narrows one
        known = frozenset(state.known(with_offsets=self.was_counted) for state in states)
        is_blind = self.input_can_end and not (self.was_counted or is_exact)  # what is known ends nothing
        self._seen.add(ranges if is_blind else (ranges, known))
        return len(self._seen) == before


class _EndlessError(Exception):
    """The argument is a loop that made no progress, after those around it."""


class PathSearch:
    def __init__(self, program: MachineCode, exit: int) -> None:
        self.program, self.core = program, program.core
        self.exit = exit
        """The return address of the outermost call."""
        self.steps = 0
        self._exact: set[Loop] = set()
        """In these loops, paths merge only if they know the same."""
        self._exact_trips: set[Loop] = set()
        """In these, they merge at the end of each trip too. So a leaf is still known when it is added up."""

    def call(self, state: MachineState, entry: int) -> MachineState:
        """Return what holds once the function has returned, at a cost that no run exceeds."""
        while True:
            self._queue: list[Order] = []
            self._waiting: dict[Order, tuple[_Frame, Block | Loop, list[MachineState]]] = {}
            self._trips: defaultdict[Loop, _Trips] = defaultdict(_Trips)
            self._returned: list[MachineState] = []
            self._held = 0
            graph = self.program.graph(entry)
            self._wait(_Frame(graph), graph.blocks[entry], [state.copy()])
            try:
                while self._queue:
                    frame, place, states = self._waiting.pop(heapq.heappop(self._queue))
                    self._held -= _size(states)
                    if isinstance(place, Loop):
                        self._end_trip(frame, place, states)
                    else:
                        self._run(frame, place, states)
            except (_EndlessError, LostAddress) as error:
                self._keep_apart(error.args[0])
                continue
            if not self._returned:
                raise NoBoundError("the call never returns")
            return self._merged(self._returned)

    def _wait(self, frame: _Frame, place: Block | Loop, states: list[MachineState]) -> None:
        self._held += _size(states)
        if self._held > _MOST_HELD:
            raise NoBoundError("too many of its paths must be kept apart")
        order = frame.order + place.order
        if order in self._waiting:
            self._waiting[order][2].extend(states)
        else:
            self._waiting[order] = frame, place, states
            heapq.heappush(self._queue, order)

    def _end_trip(self, frame: _Frame, loop: Loop, states: list[MachineState]) -> None:
        trips, around = self._trips[loop], frame.loops + loop.head.loops[:-1]
        is_exact = loop in self._exact or self._is_exact(around)
        if not is_exact:
            states = [self._merged(states, (*around, loop) if loop in self._exact_trips else None)]
        trips.count += 1
        if loop.shifted:  # if the input can end it, it ends by the time that every bit is shifted out
            if trips.input_can_end and trips.count > loop.shifted * self.core.bits:
                return
        elif trips.repeats(states, is_exact):
            raise _EndlessError((*around, loop))
        trips.was_counted = False
        for state in states:
            state.facts = {}  # or they would pile up
        self._wait(frame, loop.head, states)

    def _keep_apart(self, loops: tuple[Loop, ...]) -> None:
        """Make the innermost of these loops exact that is not yet."""
        for depth in reversed(range(len(loops))):
            if loops[depth] not in self._exact:
                self._exact.add(loops[depth])
                self._exact_trips.update(loops[:depth][-1:])
                return
        raise NoBoundError("nothing in the code limits the trips of one of its loops")

    def _is_exact(self, loops: tuple[Loop, ...]) -> bool:
        return not (self._exact.isdisjoint(loops) and self._exact_trips.isdisjoint(loops))

    def _merged(self, states: list[MachineState], blame: object = None) -> MachineState:
        self.steps += 10 * (len(states) - 1)
        for other in states[1:]:
            states[0].absorb(other, self.core.registers, blame)
        return states[0]

    def _thinned(self, states: list[MachineState], loops: tuple[Loop, ...]) -> list[MachineState]:
        """Merge the paths that have met, as far as these loops allow."""
        if loops and not self._is_exact(loops):
            return [self._merged(states)]
        alike: dict[Any, list[MachineState]] = {}
        for state in states:
            alike.setdefault(state.known(), []).append(state)
        states = [self._merged(own) if len(own) > 1 else own[0] for own in alike.values()]
        kept = _FEW_PATHS if self.steps < _SPARE_STEPS else 1
        if loops or len(states) <= kept + 1:
            return states
        # The costliest paths stay apart, since what made them slow often spares them the next slow test.
        states.sort(key=lambda state: state.cost)
        return [self._merged(states[:-kept]), *states[-kept:]]

    def _run(self, frame: _Frame, block: Block, states: list[MachineState]) -> None:
        loops = frame.loops + block.loops
        if len(states) > 1 and (block.is_join or not self._is_exact(loops)):
            states = self._thinned(states, loops)
        ends: dict[Any, list[MachineState]] = {}
        for state in states:
            for end in (self._cases if block.is_computed else self._through)(block, state, loops):
                ends.setdefault(end.pc, []).append(end)
        if block.is_computed and not block.calls:
            back = frame.caller[1].end if frame.caller else self.exit
            if returning := ends.pop(back, None):
                self._return(frame, returning)
            if ends:
                frame.graph.extend(ends, block.order, block.loops)
        for address, arriving in ends.items():
            if block.calls:
                graph = self.program.graph(address)
                callee = _Frame(graph, frame.order + block.order, loops, (frame, block))
                self._wait(callee, graph.blocks[address], arriving)
            else:
                self._go(frame, block, frame.graph.blocks[address], arriving)

    def _go(self, frame: _Frame, source: Block, block: Block, states: list[MachineState]) -> None:
        if block.loops and block.loops[-1].head is block and block.loops[-1] in source.loops:
            self._wait(frame, block.loops[-1], states)
            return
        for loop in block.loops:
            if loop not in source.loops:
                self._trips[loop] = _Trips()
        self._wait(frame, block, states)

    def _return(self, frame: _Frame, states: list[MachineState]) -> None:
        for state in states:  # what lies below the stack pointer would only keep paths apart
            top, bottom = state.registers[self.core.stack_pointer], self.core.ram - 0x4000
            if isinstance(top, int):
                state.memory = {at: cell for at, cell in state.memory.items() if not bottom < at < top}
        if frame.caller:
            caller, site = frame.caller
            self._go(caller, site, caller.graph.blocks[site.end], states)
        else:
            self._returned += states

    def _through(self, block: Block, state: MachineState, loops: tuple[Loop, ...]) -> list[MachineState]:
        """Run the block, splitting the path wherever it depends on an unknown."""
        state.pc, state.cost = block.end, state.cost + block.cost
        states = [state]
        for step in block.steps:
            if len(states) > _FEW_PATHS:
                states = self._thinned(states, loops)
            after = []
            for own in states:
                try:
                    step(own)
                    after.append(own)
                except Undecided:
                    self.steps += 10
                    after += (way if loops else way.sharpened(own) for way in _each_way(step, own))
            states = after
            self.steps += len(states)
        if self.steps > MOST_STEPS:
            raise NoBoundError(f"following every path takes over {MOST_STEPS:,} steps")
        for loop in block.exits:
            if len(states) == 1 or all(own.pc == states[0].pc for own in states):
                self._trips[loop].was_counted = True
            else:
                self._trips[loop].input_can_end = True
        return states

    def _cases(self, block: Block, state: MachineState, loops: tuple[Loop, ...]) -> Iterator[MachineState]:
        """Run a block that ends in a computed jump. If an index decides where, try each that it can be."""
        ends = self._through(block, state.copy(), loops)
        sources = [own for end in ends if isinstance(end.pc, Unknown) for own in end.pc.sources()]
        if not sources:
            yield from ends
            return
        held = {*state.registers, *(cell[1] for cell in state.memory.values())}
        index = min((own for own in sources if own in held), key=state.most, default=None)
        if index is None or state.most(index) > _MOST_CASES:
            raise NoBoundError("a jump goes to an address that depends on the input")
        for number in range(state.most(index) + 1):
            yield from self._cases(block, state.given(index, number), loops)


def _size(states: list[MachineState]) -> int:
    return sum(len(own.registers) + len(own.memory) + len(own.facts) for own in states)


def _each_way(step: Step, state: MachineState, answers: tuple[int, ...] = ()) -> Iterator[MachineState]:
    for answer in (0, 1):
        twin = state.copy()
        twin.answers = (*answers, answer)
        try:
            step(twin)
        except Undecided:
            yield from _each_way(step, state, (*answers, answer))
        else:
            yield twin
