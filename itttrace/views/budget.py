"""The main thread's wall time as people read it: parts, imports and functions in one list."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from itttrace.analysis import Analysis
from itttrace.analysis.samples.blame import Role, label
from itttrace.analysis.samples.wall_time import Pastime
from itttrace.tables.budget import MEANINGS, Division, divisions

LEAST_SHARE = 0.01  # to be named in a sentence
MOST_FUNCTIONS_SAID = 4
MOST_IMPORTS_SAID = 2
OTHER_FUNCTIONS = "other functions"
OTHER_IMPORTS = "other imports"
# A thread in one of these does wait, and "waiting for inferences" says more than their names.
WAITING_PACKAGES = {"threading", "queue", "concurrent", "multiprocessing", "selectors"}


@dataclass(frozen=True)
class Item:
    label: str
    part: str  # of the table `budget`; of several, the one that holds most of it
    total_ns: int
    share: float
    is_sampled: bool = False
    rank: int | None = None  # of a function among those shown, from 0


@dataclass(frozen=True)
class WallTime:
    """The items of all three add up to the run."""

    start_up: list[Item] = field(default_factory=list)
    parts: list[Item] = field(default_factory=list)
    functions: list[Item] = field(default_factory=list)

    @property
    def items(self) -> list[Item]:
        """With what nothing explains last."""
        rest = [item for item in self.parts if item.label == MEANINGS["other"]]
        explained = [item for item in self.parts if item not in rest]
        if not self.functions:
            return [*self.start_up, *self.parts]
        return [*self.start_up, *explained, *self.functions, *rest]


def wall_time(analysis: Analysis, most_imports: int, most_functions: int) -> WallTime:
    """Without what took no time. Those beyond the most are summed."""
    wall_ns = analysis.trace.end_ns()
    start_up: list[Item] = []
    parts: list[Item] = []
    functions: list[tuple[str, Pastime]] = []
    for division in divisions(analysis):
        if division.part == "startup":
            start_up = _start_up(division, wall_ns, most_imports)
            continue
        named = [one for one in division.pastimes if not _is_waiting(division, one)]
        functions += [(division.part, one) for one in named if one.blame]
        parts += [_item(division.part, one, wall_ns) for one in named if not one.blame]
        parts += _remainder(division, named, MEANINGS[division.part], wall_ns)
    largest = _largest(_summed(functions, wall_ns), most_functions, OTHER_FUNCTIONS)
    ranked = [replace(item, rank=rank) for rank, item in enumerate(largest)]
    return WallTime(start_up, parts, ranked)


def sentence(analysis: Analysis) -> str:
    time = wall_time(analysis, MOST_IMPORTS_SAID, MOST_FUNCTIONS_SAID)
    items = [*time.parts, *time.functions]
    if time.start_up:
        items.insert(0, _total(time.start_up, MEANINGS["startup"]))
    said = [item for item in items if item.share >= LEAST_SHARE]
    said.sort(key=lambda item: -item.total_ns)

    phrases = []
    for item in said:
        if item.label == MEANINGS["startup"]:
            phrases.append(f"{item.label} {item.share:.0%}{_largest_imports(time.start_up)}")
        else:
            phrases.append(_phrase(item.label, item))
    words = "; ".join(phrases)
    if "≈" in words:
        return f"Wall time: {words}. ≈ is sampled."
    return f"Wall time: {words}."


def _phrase(words: str, item: Item) -> str:
    about = "≈" if item.is_sampled else ""
    return f"{words} {about}{item.share:.0%}"


def _largest_imports(start_up: list[Item]) -> str:
    phrases = []
    for item in start_up:
        verb, package, *_ = item.label.split()
        if verb == "import" and not package.startswith("(") and item.share >= LEAST_SHARE:
            phrases.append(_phrase(package, item))
    return f" ({', '.join(phrases)})" if phrases else ""


def _start_up(division: Division, wall_ns: int, most_imports: int) -> list[Item]:
    if not division.pastimes:
        return _remainder(division, [], MEANINGS["startup"], wall_ns)
    launch = [_item("startup", one, wall_ns) for one in division.pastimes if not one.blame]
    lines = _summed([("startup", one) for one in division.pastimes if one.blame], wall_ns)
    rest = _remainder(division, division.pastimes, division.remainder_name, wall_ns)
    return [*launch, *_largest(lines, most_imports, OTHER_IMPORTS), *rest]


def _is_waiting(division: Division, pastime: Pastime) -> bool:
    if division.part != "waiting" or not pastime.blame:
        return False
    package, _, _ = pastime.name.partition(".")
    return pastime.blame.role is Role.LIBRARY_CALL and package in WAITING_PACKAGES


def _remainder(division: Division, named: list[Pastime], words: str, wall_ns: int) -> list[Item]:
    left_ns = division.total_ns - sum(pastime.total_ns for pastime in named)
    if left_ns <= 0:
        return []
    return [Item(words, division.part, left_ns, left_ns / wall_ns)]


def _item(part: str, pastime: Pastime, wall_ns: int) -> Item:
    blame = pastime.blame
    words = label(blame.name, blame.file, blame.line) if blame else pastime.name
    is_sampled = pastime.samples is not None
    return Item(words, part, pastime.total_ns, pastime.total_ns / wall_ns, is_sampled)


def _summed(functions: list[tuple[str, Pastime]], wall_ns: int) -> list[Item]:
    """A function is one item, in however many parts it ran. The largest first."""
    groups: dict[object, list[Item]] = {}
    for part, pastime in functions:
        whole = pastime.blame and pastime.blame.whole
        groups.setdefault(whole, []).append(_item(part, pastime, wall_ns))
    totals = [_total(items) for items in groups.values()]
    return sorted(totals, key=lambda item: -item.total_ns)


def _largest(items: list[Item], most: int, others: str) -> list[Item]:
    if len(items) <= most:
        return items
    return [*items[:most], _total(items[most:], others)]


def _total(items: list[Item], words: str | None = None) -> Item:
    """It is called, and counts as sampled, like the largest of them."""
    largest = max(items, key=lambda item: item.total_ns)
    return replace(
        largest,
        label=words or largest.label,
        total_ns=sum(item.total_ns for item in items),
        share=sum(item.share for item in items),
    )
