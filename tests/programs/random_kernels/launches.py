"""Gives a kernel memory that just suffices, then memory with one defect at a time, and works out the verdicts."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

from random_kernels.kernel import Access, Kernel, Memory

READ_WRITE, WRITE_ONLY, READ_ONLY = 1, 2, 4
SUB_BUFFER_ORIGIN = 4096

Runs = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Given:
    """The memory of one argument."""

    size: int
    flags: int = READ_WRITE
    origin: int = 0  # in a parent, if it is not 0
    written: Runs = ()

    def count_written(self, access: Access) -> int:
        return sum(max(0, min(end, access.end) - max(begin, access.begin)) for begin, end in self.written)


@dataclass(frozen=True)
class Fault:
    rule: str
    line: int
    memory: str
    item: int
    offset: int
    size: int


@dataclass(frozen=True)
class Launch:
    label: str
    given: dict[str, Given]
    faults: set[Fault]  # a finding may show any one of them
    shown: tuple[str, ...] = ()  # the arguments whose bytes are printed

    @property
    def verdict(self) -> set[tuple[str, int]]:
        return {(fault.rule, fault.line) for fault in self.faults}


def _rule_broken_by(access: Access, memory: Memory, given: Given) -> str | None:
    if access.begin < 0 or access.end > given.size:
        return "kernel-out-of-bounds"
    if (access.stores and given.flags == READ_ONLY) or (access.loads and given.flags == WRITE_ONLY):
        return "kernel-access-flags"
    needed = access.end - access.begin if access.is_scalar else 1
    if access.loads and memory.space != "local" and given.count_written(access) < needed:
        return "uninitialized-read"
    return None


def _faults(kernel: Kernel, given: dict[str, Given]) -> set[Fault]:
    memories = [(memory, given[memory.name]) for memory in kernel.arguments]
    memories += [(memory, Given(size)) for memory, size in kernel.variables.values()]
    return {
        Fault(rule, access.line, memory.name, access.item, access.begin, access.end - access.begin)
        for memory, its in memories
        for access in memory.accesses
        if (rule := _rule_broken_by(access, memory, its))
    }


def _just_enough(memory: Memory, dice: random.Random) -> Given:
    size = max(memory.needed, 1)
    if memory.space == "local":
        return Given(size)
    loads, stores = any(each.loads for each in memory.accesses), any(each.stores for each in memory.accesses)
    tightest = READ_WRITE if loads and stores else WRITE_ONLY if stores else READ_ONLY
    return Given(size, dice.choice([tightest, READ_WRITE]), dice.choice([0, 0, SUB_BUFFER_ORIGIN]), ((0, size),))


def _defects(memory: Memory, given: Given, dice: random.Random) -> Iterator[Given]:
    if not memory.accesses:
        return
    last = max(memory.accesses, key=lambda access: access.end)
    size = given.size - (1 if last.looked_up else dice.randint(1, last.end - last.begin))
    if size > 0:
        yield replace(given, size=size, written=((0, size),))
    if memory.space == "local":
        return
    yield replace(given, flags=READ_ONLY)
    yield replace(given, flags=WRITE_ONLY)
    for line in sorted({access.line for access in memory.accesses if access.loads}):
        load = dice.choice([access for access in memory.accesses if access.line == line])
        begin = dice.randrange(load.begin, load.end) if load.is_scalar else load.begin
        end = begin + 1 if load.is_scalar else load.end
        yield replace(given, written=tuple(run for run in ((0, begin), (end, given.size)) if run[0] < run[1]))


def _only_what_is_loaded(memory: Memory, given: Given) -> Given:
    return replace(given, written=tuple(sorted({(each.begin, each.end) for each in memory.accesses if each.loads})))


def launches_of(kernel: Kernel) -> list[Launch]:
    dice = random.Random(kernel.name)
    enough = {memory.name: _just_enough(memory, dice) for memory in kernel.arguments}
    if faults := _faults(kernel, enough):
        return [Launch(f"{kernel.name}.flawed", enough, faults)]

    buffers = tuple(memory.name for memory in kernel.arguments if memory.space != "local")
    sparse = {memory.name: _only_what_is_loaded(memory, enough[memory.name]) for memory in kernel.arguments}
    launches = [
        Launch(f"{kernel.name}.whole", enough, set(), buffers),
        Launch(f"{kernel.name}.sparse", sparse, _faults(kernel, sparse), (kernel.out.name,)),
    ]
    for memory in kernel.arguments:
        for defect in _defects(memory, enough[memory.name], dice):
            given = enough | {memory.name: defect}
            launch = Launch(f"{kernel.name}.{len(launches)}", given, _faults(kernel, given))
            # clsan shows one line for each argument, and each finding once.
            if len(launch.verdict) == 1 and launch.verdict not in (earlier.verdict for earlier in launches):
                launches.append(launch)
    # A kernel's first launch is traced otherwise than the later ones.
    dice.shuffle(launches)
    return launches


def script_of(kernel: Kernel, source_file: str, launches: list[Launch]) -> str:
    """In the words that launcher.cpp reads."""
    lines = [f"kernel {source_file} {kernel.name}"] if launches else []
    for launch in launches:
        for memory in kernel.arguments:
            given = launch.given[memory.name]
            if memory.space == "local":
                lines.append(f"local {given.size}")
                continue
            lines.append(f"buffer {given.size} {given.flags} {given.origin} {int(memory.name in launch.shown)}")
            lines += [f"write {begin} {end}" for begin, end in given.written]
        lines.append(f"launch {launch.label}")
    return "".join(f"{line}\n" for line in lines)
