import tracemalloc
from collections import Counter

from built import Built
from hypothesis import given
from hypothesis import strategies as st

from itttrace.render.exports.folded import folded_text
from itttrace.trace.spans import Label
from itttrace.views.exports.folded import Stack

PATHS = st.lists(st.text("a b<", min_size=1, max_size=2), min_size=1, max_size=3).map(";".join)


@given(st.lists(st.tuples(PATHS, st.integers(0, 3))))
def test_each_stack_with_time_has_one_line_in_sorted_order(times):
    root = Stack()
    sums = Counter()
    for path, self_ns in times:
        root.add(path, self_ns)
        sums[path] += self_ns
    expected = [f"{path} {self_ns}\n" for path, self_ns in sorted(sums.items()) if self_ns]
    assert list(folded_text(root)) == expected


def test_deep_nesting_takes_less_memory_than_its_text(tmp_path):
    depth = 1500
    built = Built()
    for level in range(depth):
        built.span(Label("mine", "a recursive function with a long name"), level, 2 * depth - level)
    result = built.result()
    tracemalloc.start()
    result.export(tmp_path / "deep.folded")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    with (tmp_path / "deep.folded").open() as lines:
        assert [line.count(";") for line in lines] == list(range(depth))
    assert peak_bytes < (tmp_path / "deep.folded").stat().st_size / 5
