"""Writes a kernel, and lists every access that each of its work-items makes.

Each statement has a window of its argument to itself, and no two work-items store to one byte but by atomics, so the
results do not depend on the schedule. All arithmetic is unsigned.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

ITEMS = 32
GROUP = 16
SCALARS = {"uchar": 1, "ushort": 2, "uint": 4, "ulong": 8}
PROLOGUE = [
    "typedef struct { uint key; ushort tail[2]; uint2 pair; } Record;",
    "#define AT(pointer, index) (pointer)[index]",
    "#define SECOND(a, b) b",
]


@dataclass(frozen=True)
class Type:
    scalar: str  # or Record
    width: int = 1

    def __str__(self) -> str:
        return self.scalar + (str(self.width) if self.width > 1 else "")

    @property
    def size(self) -> int:
        return SCALARS.get(self.scalar, 16) * self.width

    @property
    def is_scalar(self) -> bool:
        return self.scalar in SCALARS and self.width == 1

    def folded(self, value: str) -> str:
        """A statement that mixes the value into `sum`."""
        if self.is_scalar:
            return f"sum = sum * 31 + (uint){value};"
        parts = "v.key + v.pair.y" if self == RECORD else f"v.s0 + v.s{self.width - 1:x}"
        return f"{{ {self} v = {value}; sum = sum * 31 + (uint)({parts}); }}"

    @property
    def made_of_sum(self) -> str:
        return "(Record){sum, {1, 2}, (uint2)(sum, 3)}" if self == RECORD else f"({self})(({self.scalar})sum)"


RECORD = Type("Record")
UINT = Type("uint")
MEMBERS = [(".key", 0, UINT), (".tail[1]", 6, Type("ushort")), (".pair", 8, Type("uint", 2)), (".pair.y", 12, UINT)]


@dataclass(frozen=True)
class Access:
    line: int
    item: int
    begin: int
    end: int
    loads: bool
    stores: bool
    is_scalar: bool
    looked_up: bool  # the source does not show which argument the pointer came from


@dataclass
class Memory:
    name: str
    space: str
    accesses: list[Access] = field(default_factory=list)

    @property
    def needed(self) -> int:
        return max((access.end for access in self.accesses), default=1)


@dataclass
class Shape:
    """A statement that makes one access at a pointer and an index."""

    element: Type  # what the pointer points to
    spell: Callable[[str, str], str]
    stride: int  # bytes for each step of the index
    offset: int
    touched: Type
    loads: bool
    stores: bool
    looked_up: bool = False


class Kernel:
    def __init__(self, seed: int) -> None:
        self.name = f"kernel_{seed}"
        self.features: set[str] = set()
        self.variables: dict[str, tuple[Memory, int]] = {}  # with their sizes
        self._random = random.Random(seed)
        self._lines = list(PROLOGUE)
        spaces = ["global"] * self._random.randint(3, 6) + ["constant", "local"]
        self.arguments = [Memory(f"{space}_{index}", space) for index, space in enumerate(spaces)]
        self.out = Memory("out", "global")

        # Most kernels can be launched rightly. The others have a fault in their text.
        flaw = self._choose(["no flaw"] * 6 + ["negative index", "short local variable"])
        count = self._random.randint(8, 14)
        flawed = self._random.randrange(count) if flaw == "negative index" else None
        # The functions come first in the text, so the kernel's own lines are placed later.
        body = [self._statement(index == flawed) for index in range(count)]
        for lines in (self._through_argument(), self._through_variable(flaw == "short local variable")):
            body.insert(self._random.randint(0, len(body)), lines)

        self.arguments.append(self.out)
        parameters = ", ".join(f"{memory.space} uint* {memory.name}" for memory in self.arguments)
        self._lines.append(f"kernel void {self.name}({parameters}) {{")
        self._lines.append("  const int i = get_global_id(0), l = get_local_id(0); uint sum = i;")
        for place in body:
            place()
        line = self._add("  out[i] = sum;")
        self.out.accesses = [Access(line, i, 4 * i, 4 * i + 4, False, True, True, False) for i in range(ITEMS)]
        self._lines.append("}")

    @property
    def source(self) -> str:
        return "\n".join(self._lines) + "\n"

    def _add(self, line: str) -> int:
        self._lines.append(line)
        return len(self._lines)

    def _choose(self, features: list[str]) -> str:
        feature = self._random.choice(features)
        self.features.add(feature)
        return feature

    def _any_scalar(self) -> str:
        return self._random.choice(list(SCALARS))

    def _part(self) -> tuple[Type, str, int, Type]:
        """An element's type; and the suffix, offset and type of the part of it that is touched."""
        kind = self._choose(["scalar", "scalar", "vector", "component", "half of a vector", "struct", "member"])
        scalar = Type(self._any_scalar())
        vector = Type(scalar.scalar, self._random.choice([2, 4, 8]))
        if kind == "component":
            index = self._random.randrange(vector.width)
            return vector, f".s{index}", index * scalar.size, scalar
        if kind == "half of a vector":
            half = Type(vector.scalar, vector.width // 2)
            return vector, *self._random.choice([(".lo", 0), (".hi", half.size)]), half
        if kind == "member":
            return RECORD, *self._random.choice(MEMBERS)
        whole = {"scalar": scalar, "vector": vector, "struct": RECORD}[kind]
        return whole, "", 0, whole

    def _plain_shape(self, space: str, may_look_up: bool) -> Shape:
        element, suffix, offset, touched = self._part()
        verbs = ["load"] if space == "constant" else ["load", "store"] + ["update"] * (touched != RECORD)
        verb = self._choose(verbs)
        # A pointer that is looked up must start inside its memory to be told from plain host memory.
        hidden = ["returned pointer"] * (may_look_up and touched.is_scalar and touched.size > 1)
        way = self._choose(["subscript", "swapped subscript", "dereference", "macro", "there and back", *hidden])
        function = f"at_{self.name}_{len(self._lines)}"
        if way == "returned pointer":
            self._add(f"{space} {element}* {function}({space} {element}* p, int at) {{ return p + at; }}")
        place = {
            "subscript": "{0}[{1}]",
            "swapped subscript": "({1})[{0}]",
            "dereference": "(*({0} + ({1})))",
            "macro": "SECOND({0}[-1], AT({0}, {1}))",
            "there and back": "(&{0}[({1}) + 4000])[-4000]",
            "returned pointer": f"(*{function}({{0}}, {{1}}))",
        }[way] + suffix
        operator = {"store": "=", "update": self._random.choice(["+=", "^="])}.get(verb)

        def spell(pointer: str, index: str) -> str:
            target = place.format(pointer, index)
            return f"{target} {operator} {touched.made_of_sum};" if operator else touched.folded(target)

        return Shape(
            element, spell, element.size, offset, touched, verb != "store", verb != "load", way == "returned pointer"
        )

    def _vector_transfer(self, space: str) -> Shape:
        stores = self._choose(["vload"] if space == "constant" else ["vload", "vstore"]) == "vstore"
        moved = Type(self._any_scalar(), self._random.choice([2, 3, 4, 8, 16]))
        skew = self._random.randrange(moved.width)

        def spell(pointer: str, index: str) -> str:
            if stores:
                return f"vstore{moved.width}({moved.made_of_sum}, {index}, {pointer} + {skew});"
            return moved.folded(f"vload{moved.width}({index}, {pointer} + {skew})")

        element = Type(moved.scalar)
        return Shape(element, spell, moved.size, skew * element.size, moved, not stores, stores)

    def _atomic(self) -> Shape:
        call = self._random.choice(["add({}, sum)", "xor({}, sum)", "max({}, sum)", "inc({})"])
        return Shape(
            UINT, lambda pointer, index: f"atomic_{call.format(f'{pointer} + ({index})')};", 4, 0, UINT, True, True
        )

    def _spread(self, may_share: bool) -> tuple[str, Callable[[int], int]]:
        """Maps the work-items to numbers below ITEMS."""
        key = self._random.randrange(ITEMS)
        spreads = [
            ("i", lambda i: i),
            (f"({ITEMS - 1} - i)", lambda i: ITEMS - 1 - i),
            (f"(i ^ {key})", lambda i: i ^ key),
            (f"((i * 5 + {key}) % {ITEMS})", lambda i: (i * 5 + key) % ITEMS),
        ]
        return self._random.choice(spreads + [("(i / 3)", lambda i: i // 3)] * may_share)

    def _condition(self, must_run: bool) -> tuple[str, Callable[[int], bool]]:
        key = self._random.randrange(1, ITEMS)
        conditions = {
            "always": ("", lambda i: True),
            "if": (f"if (i < {key}) ", lambda i: i < key),
            "else": (f"if (i % 3 != {key % 3}) sum += 7; else ", lambda i: i % 3 == key % 3),
            "never": (f"if (i >= {ITEMS}) ", lambda i: False),
        }
        return conditions[self._choose(["always"] * 3 + ["if", "if", "else", "else"] + ["never"] * (not must_run))]

    def _statement(self, is_negative: bool) -> Callable[[], None]:
        """Writes the functions that a statement needs, and returns what writes the statement."""
        memory = self._random.choice([memory for memory in self.arguments if memory.space != "local"])
        self.features.add(f"{memory.space} memory")
        kind = self._choose(["plain"] * 4 + ["vector transfer"] + ["atomic"] * (memory.space == "global"))
        if kind == "plain":
            shape = self._plain_shape(memory.space, may_look_up=not is_negative)
        else:
            shape = self._atomic() if kind == "atomic" else self._vector_transfer(memory.space)
        spread_text, spread = self._spread(may_share=kind == "atomic" or not shape.stores)
        condition_text, condition = self._condition(must_run=is_negative)
        trips = self._random.randint(2, 3) if self._choose(["once", "once", "loop"]) == "loop" else 1
        step = self._random.randint(1, 2)
        pointer_type = f"{memory.space} {shape.element}*"
        pointer = f"(({pointer_type}){memory.name})"
        route = self._choose(["direct", "direct", "pointer variable", "function"])
        function = f"touch_{self.name}_{len(self._lines)}"
        own_line = None
        if route == "function":
            self._add(f"uint {function}({pointer_type} p, int at, uint sum) {{")
            own_line = self._add(f"  {shape.spell('p', 'at')} return sum; }}")

        def place() -> None:
            runners = [i for i in range(ITEMS) if condition(i)]
            # The window starts after those of the earlier statements, or else before the memory.
            base = -(-memory.needed // shape.stride) if memory.accesses else 0
            if is_negative and not memory.accesses:
                base = -1 - min(spread(i) for i in runners) * trips * step
            elif is_negative:
                base = -(ITEMS * trips * step + 1)
            index = f"{base} + ({spread_text} * {trips} + {'n' if trips > 1 else 0}) * {step}"
            moved_pointer = f"{pointer_type} p = 0; p = {pointer} + 2; --p; p -= 1;"
            text = {
                "direct": shape.spell(pointer, index),
                "pointer variable": f"{{ {moved_pointer} {shape.spell('p', index)} }}",
                "function": f"sum = {function}({pointer}, {index}, sum);",
            }[route]
            loop = f"for (int n = 0; n < {trips}; ++n) " if trips > 1 else ""
            line = self._add(f"  {condition_text}{loop}{text}")
            for i in runners:
                for n in range(trips):
                    begin = (base + (spread(i) * trips + n) * step) * shape.stride + shape.offset
                    memory.accesses.append(
                        Access(
                            own_line or line,
                            i,
                            begin,
                            begin + shape.touched.size,
                            shape.loads,
                            shape.stores,
                            shape.touched.is_scalar,
                            shape.looked_up,
                        )
                    )

        return place

    def _exchange(self, memory: Memory, pointer: str, element: Type) -> None:
        """Each work-item of a group stores an element of local memory, and loads one from the first half."""
        key = self._random.randrange(GROUP)
        stored = self._add(f"  {pointer}[l ^ {key}] = {element.made_of_sum}; barrier(CLK_LOCAL_MEM_FENCE);")
        loaded = self._add(f"  {element.folded(f'{pointer}[l / 2]')}")
        for i in range(ITEMS):
            for line, index in ((stored, i % GROUP ^ key), (loaded, i % GROUP // 2)):
                begin, end = index * element.size, (index + 1) * element.size
                memory.accesses.append(Access(line, i, begin, end, line == loaded, line == stored, False, False))

    def _local_element(self) -> Type:
        return Type(self._any_scalar(), self._random.choice([1, 1, 2]))

    def _through_argument(self) -> Callable[[], None]:
        memory = self.arguments[-1]
        # The argument is a pointer to uint, and may be aligned for no more.
        element = self._random.choice([Type("uchar"), Type("ushort", 2), UINT])
        return lambda: self._exchange(memory, f"((local {element}*){memory.name})", element)

    def _through_variable(self, is_short: bool) -> Callable[[], None]:
        memory, element, count = Memory("tile", "local"), self._local_element(), GROUP - is_short
        self.variables[memory.name] = memory, count * element.size

        def place() -> None:
            self._add(f"  local {element} tile[{count}];")
            self._exchange(memory, memory.name, element)

        return place
