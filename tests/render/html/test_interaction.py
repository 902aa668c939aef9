"""The report of GoogLeNet, used with a mouse and a keyboard."""

import re

import pytest

import itttrace
from itttrace import units
from support import cli

ROWS = "#layers tr[data-row]"
SCALES = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}


@pytest.fixture(scope="module")
def report(googlenet, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    cli("report", googlenet, "-o", path)
    return path


@pytest.fixture(scope="module")
def layers(googlenet):
    return itttrace.load(googlenet).table("layers")


@pytest.fixture
def page(show, report):
    return show(report)


def names(page):
    return page.locator(f"{ROWS} td:first-child").all_text_contents()


def in_view(page):
    """The length and the start of what the timeline shows, in ns."""
    times = re.findall(r"([\d.,]+) ([nµm]?s)", page.text_content("#timeline output"))
    return [*(float(figure.replace(",", "")) * SCALES[unit] for figure, unit in times), 0][:2]


def spans_across(page):
    """Moves the pointer down the middle of the tracks, and yields the lines of each tooltip."""
    page.locator(".tracks").scroll_into_view_if_needed()
    box = page.locator(".tracks").bounding_box()
    for y in range(10, int(box["height"]), 10):
        page.mouse.move(box["x"] + 85 + box["width"] / 2, box["y"] + y)
        if page.is_visible("#tooltip"):
            yield page.locator("#tooltip div").all_text_contents()


def test_it_opens_with_the_figures_of_the_tables(page, googlenet):
    result = itttrace.load(googlenet)
    steady = result.table("stages").set_index("stage").loc["infer"]
    tiles = page.locator(".tiles b").all_text_contents()
    assert tiles[:2] == [units.duration(steady["p50_ns"]), f"{units.number(steady['per_second'])} /s"]
    in_layers = result.table("budget").set_index("part").loc["layers"]
    assert units.duration(in_layers["total_ns"]) in page.text_content("#verdict .legend")
    types = result.table("layers", by="type")
    assert page.locator(".bars b").first.text_content() == units.percent(types["share"][0])


def test_the_wheel_zooms_and_dragging_pans(page):
    whole, _ = in_view(page)
    page.locator(".tracks").hover()
    page.mouse.wheel(0, -400)
    page.wait_for_function("!document.querySelector('#timeline output').value.endsWith('the start')")
    length, start = in_view(page)
    assert length < whole / 2
    box = page.locator(".tracks").bounding_box()
    page.mouse.move(700, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(500, box["y"] + 10)
    page.mouse.up()
    assert in_view(page) == [length, pytest.approx(start + length * 200 / (box["width"] - 170), rel=0.01)]
    page.keyboard.press("Home")
    assert in_view(page) == [whole, 0]


def test_the_slowest_inference_is_one_click_away(page, googlenet):
    calls = itttrace.load(googlenet).table("inferences")[1:]
    slowest = calls.loc[calls["duration_ns"].idxmax()]
    page.get_by_role("button", name="Slowest").click()
    length, start = in_view(page)
    assert start < slowest["start_ns"] and start + length / 2 == pytest.approx(
        slowest["start_ns"] + slowest["duration_ns"] / 2, abs=length / 100
    )
    assert next(spans_across(page))[:2] == ["infer", "googlenet"]


def test_a_row_leads_to_its_layer_on_the_timeline_and_back(page, layers):
    name = layers["layer"].iloc[-1]
    page.fill("#layers input", name)
    page.get_by_role("cell", name=name, exact=True).click()
    page.get_by_role("button", name="Show in the timeline").click()
    page.fill("#layers input", "nothing has this name")
    assert next(lines for lines in spans_across(page) if lines[0] == name)[1] == layers["type"].iloc[-1]
    page.mouse.down()
    page.mouse.up()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.text_content("#layers .selected td") == name


def test_search_finds_layers_by_their_fused_operations_too(page, layers):
    page.fill("#layers input", "POOLING inception_4")
    assert set(names(page)) == set(layers.query("type == 'Pooling' and layer.str.contains('inception_4')")["layer"])
    page.fill("#layers input", "loss3/classifier MatMul")
    assert names(page) == list(layers.query("type == 'FullyConnected'")["layer"])


def test_sorting_goes_by_value_and_not_by_text(page, layers):
    page.click("#layers .more")
    assert names(page) == list(layers["layer"])
    for descending in (True, False):
        page.click("#layers th:has-text('p50')")
        assert list(layers.set_index("layer")["p50_ns"][names(page)]) == pytest.approx(
            sorted(layers["p50_ns"], reverse=descending), rel=1e-6
        )
    page.click("#layers th:has-text('type')")
    assert page.locator("#layers td.type").all_text_contents() == sorted(layers["type"], key=str.lower)


def test_a_row_expands_to_its_operations_shapes_and_cost(page):
    page.fill("#layers input", "conv1/7x7_s2 Convolution")
    page.click(ROWS)
    assert page.locator(".detail table td:nth-child(2)").all_text_contents() == ["Convolution", "Add", "Relu"]
    text = page.inner_text(".detail")
    assert "f32[1,64,112,112]" in text and units.count(2 * 64 * 112 * 112 * 3 * 7 * 7) in text
    page.click(ROWS)
    assert not page.locator(".detail").count()


def test_the_graphs_and_the_table_select_together(page, layers):
    assert page.locator(".runtime .selected text").nth(1).text_content() == units.percent(layers["share"][0])
    page.locator(".original .node", has_text="conv2/3x3_reduce").last.click()
    assert page.locator(".original .selected .type").all_text_contents() == ["Convolution", "Add", "Relu"]
    assert "conv2/3x3_reduce" in page.text_content(".runtime .selected")
    page.get_by_role("button", name="Show in the table").click()
    assert page.text_content("#layers .selected td") == "conv2/3x3_reduce" and page.is_visible(".detail")


def test_it_is_dark_on_a_dark_screen_and_light_on_paper(show, report):
    page, paper = show(report, color_scheme="dark"), "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(paper) == "rgb(20, 24, 29)"
    assert page.pdf().startswith(b"%PDF")
    page.emulate_media(media="print")
    assert page.evaluate(paper) == "rgb(255, 255, 255)" and not page.is_visible("nav")
