"""The page, driven in headless Chromium."""

import dataclasses
import shutil

import pytest

import pausecomp
from circuits import CircuitBuilder
from tests.pausecomp.tools.explainer.pages import invert_gate, page_data
from tests.support.paths import DATA

ADDER, INPUT = DATA / "adder4.bench", "101101101"
HOSTILE = "</script><b>"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(viewport={"width": 1300, "height": 950})
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page. The test fails if that logs or throws anything, or asks for anything but itself."""
    trouble = []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(str(error)),
        "request": lambda request: request.url.startswith(("data:", tmp_path.as_uri())) or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(text):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def names(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(gate => gate.ariaLabel)")


def test_the_slider_moves_values_through_both_pictures(show):
    explanation, model = pausecomp.explain(ADDER, INPUT), pausecomp.compile(ADDER)
    page, due = show(explanation.html()), dict(model.graph().nodes(data="layer"))
    assert set(names(page, ".gate.on")) & set(explanation.expected) == {n for n, v in explanation.expected.items() if v}
    heat, seen = page.locator("#tokens image").first, set()
    page.locator("#layer").fill("2")
    page.keyboard.press("ArrowRight")  # on the slider itself, which must not step twice
    page.locator("h1").click()
    for layer, key in [(4, "ArrowRight"), (5, "ArrowRight"), (6, "ArrowRight"), (5, "ArrowLeft")]:
        page.keyboard.press(key)
        assert page.locator("#where b").inner_text() == f"Layer {layer} of 20"
        assert set(names(page, ".gate.pending")) == {name for name in due if due[name] > layer}
        assert page.locator(".arc.moving").count() > 0
        seen.add(heat.get_attribute("href"))
    assert len(seen) == 3
    page.locator("#play").click()
    page.locator("#where b", has_text="Layer 6").wait_for()


def test_every_wire_has_the_colour_of_its_source_at_every_layer(show):
    explanation = pausecomp.explain(DATA / "multiplier2.blif", "a=3,b=2")
    page, edges = show(explanation.html()), page_data(explanation)["edges"]
    colours = "all => all.map(one => ['on', 'off', 'pending'].find(name => one.classList.contains(name)))"
    for layer in range(9):
        page.locator("#layer").fill(str(layer))
        gates, wires = (page.eval_on_selector_all(selector, colours) for selector in (".gate", ".wire"))
        assert wires[: len(edges)] == [gates[edge["from"]] for edge in edges]


def test_selecting_a_gate_highlights_its_tokens(show):
    page, model = show(pausecomp.explain(ADDER, INPUT).html()), pausecomp.compile(ADDER)
    page.get_by_role("button", name="carry1", exact=True).click()
    chosen = "all => all.flatMap((token, position) => token.matches('.selected') ? [position] : [])"
    last = model.locate("carry1").token
    assert page.eval_on_selector_all(".token", chosen) == [last - 2, last - 1, last]
    assert page.locator(".arc.selected").count() == 4 and "now 1, expected 1" in page.locator("#detail").inner_text()
    page.locator("#zoom").fill("3")
    assert page.eval_on_selector_all(".token", chosen) == [last - 2, last - 1, last]
    page.locator(".token").nth(model.locate("both1").token).click()
    assert names(page, ".gate.selected") == ["both1"]


def test_the_first_disagreement_is_marked(show):
    page = show(pausecomp.explain(ADDER, INPUT, invert_gate(pausecomp.compile(ADDER), "carry1")).html())
    assert names(page, ".gate.first") == ["carry1"] and "carry1" in page.locator("#verdict.wrong").inner_text()
    assert set(names(page, ".gate.wrong")) == {"carry1", "sum[1]", "passed1", "carry2", "sum[2]"}
    page.locator("#layer").fill("8")
    assert names(page, ".gate.wrong") == ["carry1"]


def test_names_stay_text_on_a_page_and_in_a_notebook(show):
    builder = CircuitBuilder(f"</title>{HOSTILE}<!--<script>$data")
    builder.outputs("y", [builder.and_(*builder.inputs("x", 2), name=HOSTILE)])
    explanation = pausecomp.explain(builder.build(), "11")
    for page in (lambda: show(explanation.html()), lambda: show(explanation._repr_html_()).frame_locator("iframe")):
        shown = page()
        shown.get_by_role("button", name=HOSTILE).click()
        assert shown.locator("#detail b").inner_text() == HOSTILE
        assert shown.locator("h1").inner_text() == f"</title>{HOSTILE}<!--<script>$data"
        assert shown.locator("b").count() == 2  # the layer's and the selection's


def test_a_frame_that_starts_out_hidden_is_laid_out_when_it_shows(show):
    page = show(f"<div hidden>{pausecomp.explain('or:3', '010')._repr_html_()}</div>")
    page.evaluate("document.querySelector('div').hidden = false")
    page.frames[1].wait_for_function("() => document.querySelector('#tokens').clientWidth > 400")
    assert page.frames[1].locator(".token").count() == 7


def test_a_program(show):
    model = pausecomp.compile(DATA / "dyck1.crasp", keep_all=True)
    page = show(pausecomp.explain(DATA / "dyck1.crasp", "(())", model.force({"violation": 1})).html())
    row = page.locator("#lines tbody tr", has_text="violations :=")
    assert row.locator("td small").all_inner_texts() == list("00000")
    assert row.locator("td b").all_inner_texts() == list("01234")
    assert page.locator("tr:has(td.first) th b").inner_text() == "violation"
    page.locator("#layer").fill("1")
    assert page.locator("tr.waiting th b").all_inner_texts() == ["violations", "matched", "dyck"]
    row.click()
    assert page.locator("#channels .mark").count() == 1 and "block 2" in page.locator("#detail").inner_text()


def test_a_short_word_fits_beside_long_names(show):
    page = show(pausecomp.explain(DATA / "anbncn.crasp", "aaaabbbbcccc").html())
    assert page.eval_on_selector(".scroll:has(#lines)", "box => box.scrollWidth <= box.clientWidth")


def test_a_channel_that_holds_a_negation_says_so(show):
    model = pausecomp.compile("dyck")
    assert model.locate("matched").polarity == -1
    page = show(pausecomp.explain("dyck", "()", model).html())
    assert "not matched" in page.locator("text.end").all_text_contents()


def test_a_symbol_stays_text(show):
    program = dataclasses.replace(pausecomp.parse(f'#["{HOSTILE}"] > 0'), name=HOSTILE)
    assert show(pausecomp.explain(program, HOSTILE).html()).locator("thead b").all_inner_texts() == ["BOS", HOSTILE]


@pytest.mark.parametrize(
    ("source", "given"),
    [
        ("INPUT(a)\nOUTPUT(a)", "1"),
        ("a & ~a", "1"),
        ('"a"', ""),
        ("majority:101", "1" * 101),
        ("ripple-adder:90", "1" * 180),
    ],
    ids=["no gate", "constant", "no block", "wide", "cone"],
)
def test_unusual_shapes(source, given, show):
    source = pausecomp.read(source) if ":" in source else pausecomp.parse(source)
    page = show(pausecomp.explain(source, given, signal=getattr(source, "output_names", [None])[-1]).html())
    page.keyboard.press("ArrowLeft")
    assert page.locator("main svg image").count() > 0
