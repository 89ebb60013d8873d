"""The page, driven in headless Chromium."""

import dataclasses
import shutil

import networkx as nx
import pytest

import pausecomp
from circuits import CircuitBuilder, evaluate_signals
from tests.pausecomp.tools.explainer.pages import LAYOUTS, drawn_values, invert_gate, page_data
from tests.support.paths import DATA, shared, vectors

ADDER, INPUT = DATA / "adder4.bench", "101101101"
HOSTILE = "</script><b>"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page()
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
        tab.set_viewport_size({"width": 1300, "height": 950})
        tab.goto((tmp_path / "page.html").as_uri())
        tab.mouse.move(0, 0)
        tab.wait_for_selector("body.ready, iframe", state="attached")
        assert not tab.locator("#failed").is_visible()
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def names(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(node => node.ariaLabel)")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def settle(page):
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


# For each step, [node, bit] of every shape and wire. A wire belongs to the shape at whose right edge it starts.
AT_EVERY_STEP = """() => data.steps.map((_, step) => {
  Object.assign(byId("layer"), { value: step }).dispatchEvent(new Event("input"));
  const shapes = [...document.querySelectorAll(".node")];
  const edges = shapes.map((one) => one.getBBox()).map(({ x, y, width, height }) => [x + width, y + height / 2]);
  const start = ({ x, y }) => edges.findIndex((edge) => Math.hypot(edge[0] - x, edge[1] - y) < 0.5);
  const bit = (one) => (one.matches(".on") ? 1 : one.matches(".off") ? 0 : null);
  const wires = [...document.querySelectorAll(".wire")].filter((one) => one.getTotalLength());
  return [...shapes.map((one, k) => [k, bit(one)]), ...wires.map((one) => [start(one.getPointAtLength(0)), bit(one)])];
})"""
MULTIPLIER = DATA / "multiplier2.blif"


@pytest.mark.parametrize(
    ("path", "given", "options"),
    [
        *((MULTIPLIER, "1101", {"layout": layout, "keep_all": layout in ("gates", "chain")}) for layout in LAYOUTS),
        (ADDER, INPUT, {"layout": "wires", "lut": 3, "radix": 8}),
        (ADDER, INPUT, {"layout": "gates", "lut": 3, "radix": 8}),
        (ADDER, INPUT, {"layout": "chain", "lut": 6, "radix": 4}),
        (ADDER, INPUT, {"layout": "wide", "lut": 3}),
    ],
)
def test_every_gate_and_wire_has_the_value_of_its_source_at_every_step(path, given, options, show):
    circuit, row, model = pausecomp.read(path), list(map(int, given)), pausecomp.compile(path, **options)
    explanation = pausecomp.explain(circuit, row, model)
    page, data, places = show(explanation.html()), page_data(explanation), model.graph().nodes
    nodes, chain = data["nodes"], options["layout"] == "chain"
    # The gates that the compiler added have no value in the source, so they get theirs from their labels.
    in_source = dict(zip(circuit.names, evaluate_signals(circuit, [row])[0].tolist(), strict=True))
    values = drawn_values(data, row)
    assert all(in_source[node["name"]] == value for node, value in zip(nodes, values, strict=True) if is_named(node))

    page.locator("aside button").nth(2).click()  # so that a cone's wires are there too
    steps = page.evaluate(AT_EVERY_STEP)
    assert len(steps) == 1 + model.info()["generated_tokens" if chain else "layers"]
    for step, drawn in enumerate(steps):
        assert {index for index, _ in drawn[len(nodes) :]} == {wire[0] for node in nodes for wire in node["reads"]}
        for index, bit in drawn:
            if nodes[index]["kind"] == "output":
                assert bit == values[index] or (bit is None and drawn is not steps[-1])
            else:
                place = places[nodes[index]["name"]]
                due = place["token"] - len(row) + 1 if chain else place["layer"]
                assert bit == (values[index] if step >= due else None)


def is_named(node):
    return "/" not in node["name"]


@pytest.mark.parametrize("path", shared("corpus/iscas85/c432.bench"))
def test_output_432_of_c432_by_mouse_and_by_keyboard(path, show):
    given, outputs = vectors(path)[3]
    model = pausecomp.compile(path)
    page = show(pausecomp.explain(path, given, model).html())
    cone = {"432", *nx.ancestors(model.graph(), "432")}
    for find in (
        lambda: press(page, "/", *"432", "Enter"),
        lambda: page.mouse.click(*middle(page.locator("#circuit text", has_text=f"432 = {outputs[-1]}"))),
    ):
        find()
        assert names(page, ".output.selected") == ["432"] and set(names(page, ".node.cone")) == cone
        assert page.locator("#detail .title").inner_text() == f"432 = {outputs[-1]}, expected {outputs[-1]}"
        press(page, "Escape")
        assert names(page, ".node.cone") == []


def test_keys_and_play_step_through_the_layers(show):
    page = show(pausecomp.explain(ADDER, INPUT).html())
    page.locator("#layer").fill("2")
    page.keyboard.press("ArrowRight")  # on the slider itself, which must not step twice
    page.locator("h1").click()
    for layer, key in [(4, "ArrowRight"), (5, "]"), (4, "ArrowLeft"), (3, "[")]:
        page.keyboard.press(key)
        assert page.locator("#where b").inner_text() == f"Layer {layer} of 20"
        assert page.locator(".arc.moving").count() > 0
    page.locator("#play").click()
    page.locator("#where b", has_text="Layer 4").wait_for()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_output_its_cone_and_its_value_are_found_by_mouse_and_by_keyboard(layout, show):
    model = pausecomp.compile(ADDER, layout=layout)
    page, graph = show(pausecomp.explain(ADDER, INPUT, model).html()), model.graph()
    cone = {"sum[2]", *nx.ancestors(graph, "sum[2]")}

    def check_and_clear():
        assert names(page, ".output.selected") == ["sum[2]"] and set(names(page, ".node.cone")) == cone
        assert page.locator("#detail .title").inner_text() == "sum[2] = 1, expected 1"
        assert page.locator("#cone").inner_text() == f"Its cone has {len(cone) - 7} gates and 7 inputs."
        assert page.locator("#tokens .mark, #channels .mark").count() > 0
        page.keyboard.press("Escape")
        assert names(page, ".node.selected, .node.cone, .node.faded") == []

    page.keyboard.type("/M[2")
    page.keyboard.press("Enter")
    check_and_clear()
    page.mouse.click(*middle(page.locator("#circuit text", has_text="sum[2] = 1")))
    check_and_clear()


def test_the_keyboard_walks_the_circuit_and_reads_the_tooltips(show):
    page = show(pausecomp.explain(ADDER, INPUT).html())
    press(page, "/", "Tab", "ArrowRight")
    assert names(page, ":focus") == ["output sum[1]: 0"]
    press(page, "Tab", "Tab", "ArrowLeft")
    tip = page.locator("#tip")
    assert tip.inner_text().startswith("sum[0] = 0, expected 0\nNAND gate at level 4\nXOR in the source")
    assert page.locator("#circuit .cursor").count() == 1 and names(page, ".node.selected") == []
    press(page, "Space", "ArrowLeft")
    assert names(page, ".node.selected") == ["sum[0]"] and page.evaluate("scrollY") == 0
    rings = page.eval_on_selector_all(
        "#circuit :is(.mark, .cursor)", "all => all.map(one => getComputedStyle(one).stroke)"
    )
    assert len(set(rings)) == 2
    press(page, "ArrowRight", *"[" * 13)
    assert tip.inner_text().startswith("sum[0] = pending")

    press(page, *["Tab"] * 4)
    last = pausecomp.compile(ADDER).locate("sum[0]").token
    assert tip.inner_text().startswith(f"token {last}: Type sum[0]")
    chosen = page.eval_on_selector_all(".token.selected", "all => all.map(one => +one.dataset.position)")
    assert chosen == [last - 2, last - 1, last] and page.locator(".arc.selected").count() > 0
    press(page, "ArrowDown")
    assert tip.inner_text().endswith("pending = 1")
    press(page, "End")
    assert page.locator("#tokens").evaluate("box => box.scrollLeft") > 0 and "token 116" in tip.inner_text()


def test_a_tooltip_follows_the_layer(show):
    page = show(pausecomp.explain(ADDER, INPUT).html())
    page.mouse.move(*middle(page.locator('.gate[aria-label="cout"]')))
    assert page.locator("#tip").inner_text().startswith("cout = 1")
    page.keyboard.press("ArrowLeft")
    assert page.locator("#tip").inner_text().startswith("cout = pending")


def test_zoom_brings_labels_and_a_drag_pans(show):
    page = show(pausecomp.explain("ripple-adder:32", "01" * 32).html())
    gate, kinds = page.locator(".gate").nth(100), page.locator("#circuit .kind")
    assert kinds.count() == 0
    at = middle(gate)
    page.mouse.move(*at)
    for _ in range(5):
        page.mouse.wheel(0, -120)
        settle(page)
    assert kinds.count() > 0 and middle(gate) == pytest.approx(at, abs=15)
    assert gate.get_attribute("aria-label") in page.locator("#circuit .name").all_text_contents()
    before = middle(gate)
    page.mouse.down()
    page.mouse.move(at[0] - 60, at[1] - 30, steps=2)
    page.mouse.up()
    settle(page)
    assert middle(gate) == pytest.approx((before[0] - 60, before[1] - 30), abs=2) and names(page, ".selected") == []
    page.keyboard.press("0")
    settle(page)
    assert middle(gate) == pytest.approx(at, abs=1)


def test_a_chain_writes_a_token_at_each_step(show):
    page = show(pausecomp.explain(ADDER, INPUT, layout="chain").html())
    page.locator("#layer").fill("3")
    assert page.locator("#where b").inner_text().startswith("Step 3 of")
    assert page.locator(".token:not(.faded)").count() == 9 + 3 and page.locator(".arc.moving").count() > 0
    (working,) = names(page, ".node.working")
    assert f"the sources of {working}," in page.locator("#where").inner_text().replace("~", "")


@pytest.mark.filterwarnings("ignore:.*no initial value")
def test_a_recurrent_model_steps_by_cycle(show):
    path = DATA / "counter3.bench"
    model = pausecomp.compile(path, layout="recurrent", keep_all=True).force({"count[2]": 0})
    page = show(pausecomp.explain(path, "1" * 6, model).html())
    assert page.locator("#where b").inner_text().startswith("Cycle 4 ")
    for cycle in range(6):
        page.locator("#layer").fill(str(cycle))
        lit = [name for name in names(page, ".input.on") if name.startswith("count")]
        assert sorted(lit) == [f"count[{k}]" for k in range(2) if cycle >> k & 1]
        assert ("count[2]" in names(page, ".input.wrong")) == (cycle >= 4)
    assert page.locator("#cycles .mark.first").count() == 2
    _, y = middle(page.locator("#cycles text.end", has_text="count[1]"))
    page.mouse.click(middle(page.locator("#cycles text.caption", has_text="2"))[0], y)
    assert page.locator("#where b").inner_text().startswith("Cycle 2 ")
    assert page.locator("#detail .title").inner_text() == "count[1] = 1, expected 1"


def test_a_narrow_window_stacks_the_parts_and_keeps_its_place(show):
    page = show(pausecomp.explain(ADDER, INPUT).html())
    page.set_viewport_size({"width": 420, "height": 800})
    settle(page)
    width, last = page.locator("#circuit").bounding_box()["width"], page.locator(".token").last.bounding_box()
    assert page.evaluate("document.documentElement.scrollWidth") <= 420 and width > 370
    assert page.locator(".token").last.get_attribute("data-position") == "116" and last["x"] + last["width"] <= 420


def test_wide_names_the_signal_in_each_channel(show):
    model = pausecomp.compile(ADDER, layout="wide")
    page, place = show(pausecomp.explain(ADDER, INPUT, model).html()), model.locate("carry1")
    page.mouse.click(*middle(page.locator("#channels text", has_text="carry1")))
    assert names(page, ".node.selected") == ["carry1"]
    assert page.locator("#tip").inner_text() == f"Layer {place.layer} of 11\n{place.channel} = 1\nholds carry1"
    page.set_viewport_size({"width": 1300, "height": 260})
    press(page, *["ArrowDown"] * 16)
    assert 0 < middle(page.locator("#channels .cursor"))[1] < 260


def test_the_first_disagreement_is_marked(show):
    page = show(pausecomp.explain(ADDER, INPUT, invert_gate(pausecomp.compile(ADDER), "carry1")).html())
    assert names(page, ".gate.first") == ["carry1"] and "carry1" in page.locator("#verdict.wrong").inner_text()
    assert set(names(page, ".gate.wrong")) == {"carry1", "sum[1]", "passed1", "carry2", "sum[2]"}
    assert "not known to be exact" in page.locator(".warning").inner_text()
    page.locator("#layer").fill("8")
    assert names(page, ".node.wrong") == ["carry1"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folded_signal_is_found_with_its_own_value(layout, show):
    circuit = pausecomp.parse("INPUT(a)\nINPUT(b)\nOUTPUT(y)\nn = NOT(a)\nm = NOT(n)\ny = AND(n, b)\nz = OR(m, b)")
    page = show(pausecomp.explain(circuit, "10", layout=layout).html())
    page.locator("#search").fill("n")
    assert names(page, "aside button") == ["alias n: 0"]
    press(page, "Enter")
    assert page.locator("#detail .title").all_inner_texts() == ["n = 0, expected 0", "a = 1, expected 1"]
    assert "n is its negation" in page.locator("#detail").inner_text() and names(page, ".node.selected") == ["a"]


def test_wide_names_the_signals_outside_a_cone_and_draws_its_gathering(show):
    model = pausecomp.compile(ADDER, layout="wide")
    page = show(pausecomp.explain(ADDER, INPUT, model, signal="carry1").html())
    says = "cell => stream.grid.table.says(cell)"
    rows, outside = page.evaluate("channels.map(row => row.name)"), 0
    for name, at in model.graph().nodes.items():
        if at["channel"] in rows:
            said = page.evaluate(says, [at["layer"], rows.index(at["channel"])])
            assert f"holds {'~' * (at['polarity'] < 0)}{name}" in said
            outside += said.endswith("outside the cone")
    assert outside > 0

    tokens = page.evaluate("data.gathering.tokens")
    assert [token["text"] for token in tokens] == ["a[0]", "b[0]", "cin"]
    weights = model.trace([INPUT], layers=2, attention=True, engine="dense").attention[2].to_dense()[0, 0, 8].tolist()
    for token, bit in zip(tokens, [1, 0, 1], strict=True):
        value, weight, plain, negated = token["cells"]
        assert (value, weight) == (bit, weights[token["position"]]) and (plain, negated) != (None, None)
        assert (plain is None or (plain > 0) == bit) and (negated is None or (negated > 0) != bit)
    for layer, arcs, moving in [(1, 0, 0), (2, 2, 2), (3, 2, 0)]:
        page.locator("#layer").fill(str(layer))
        assert [page.locator(f"#gathering {kind}").count() for kind in (".arc", ".arc.moving")] == [arcs, moving]


def test_a_cut_cone_does_not_claim_to_be_whole(show):
    page = show(pausecomp.explain("ripple-adder:90", "1" * 180).html())
    page.locator("aside button").first.click()
    assert page.locator("#cone").inner_text().startswith("Its cone goes on beyond this page")


def test_wires_says_which_numbers_are_not_values_and_when_an_output_is_final(show):
    circuit = pausecomp.parse("INPUT(a)\nINPUT(b)\nOUTPUT(x)\nOUTPUT(y)\nx = AND(a, b)\ny = XOR(x, a)")
    model = pausecomp.compile(circuit)
    page = show(pausecomp.explain(circuit, "11", model).html())
    assert [token.signal for token in model.tokens()[2:5]] == ["~a", "~b", "x"]
    first_row = "() => [...document.querySelectorAll('#tokens g > text.tiny')].slice(0, 5).map(one => one.textContent)"
    for layer, row in enumerate(["11––?", "1100?", "11––1"]):
        page.locator("#layer").fill(str(layer))
        assert page.evaluate(first_row) == list(row)
    page.locator("aside button").first.click()
    assert "final from layer 2," in page.locator("#detail").inner_text()
    page.locator("aside .chips button").click()
    assert "De Morgan's law, the model computes it as NOR" in page.locator("#detail").inner_text()


def test_long_names_stay_apart(show):
    builder = CircuitBuilder("long")
    buses = [f"processor.execute_stage.unit{unit}.{side}_operand_register" for unit in (1, 2) for side in "ab"]
    builder.outputs("y", [builder.or_(*(bit for bus in buses for bit in builder.inputs(bus, 2)))])
    page = show(pausecomp.explain(builder.build(), "0" * 8).html())
    for labels in ("#circuit .name", "aside button", ".token.kind0 text"):
        shown = [text for text in page.locator(labels).all_text_contents() if "…" in text]
        assert len(set(shown)) == len(shown) == 8


@pytest.mark.parametrize("lack", ["delete Map.groupBy;", "delete window.DecompressionStream;", "newer syntax;"])
def test_an_old_browser_is_told_what_the_page_needs(lack, tab):
    text = pausecomp.explain("or:3", "010").html()
    tab.goto("about:blank")
    tab.set_content(text.replace('"use strict";', f'"use strict"; {lack}'))
    tab.locator("#failed", has_text="Firefox 119").wait_for(state="visible", timeout=5000)


def test_the_notation_on_a_page_is_explained(show):
    for source, term in [("multiplier2.blif", "COVER"), ("xor.aag", "@9")]:
        page = show(pausecomp.explain(DATA / source, [0] * pausecomp.read(DATA / source).num_inputs).html())
        assert {"~a", term} <= set(page.locator("dt").all_inner_texts())


def test_names_stay_text_on_a_page_and_in_a_notebook(show):
    builder = CircuitBuilder(f"</title>{HOSTILE}<!--<script>$data")
    builder.outputs("y", [builder.and_(*builder.inputs("x", 2), name=HOSTILE)])
    explanation = pausecomp.explain(builder.build(), "11")
    for page in (lambda: show(explanation.html()), lambda: show(explanation._repr_html_()).frame_locator("iframe")):
        shown = page()
        shown.locator("#search").fill(HOSTILE)
        shown.locator("aside button").click()
        assert shown.locator("#detail b").inner_text() == HOSTILE
        assert shown.locator("h1").inner_text() == f"</title>{HOSTILE}<!--<script>$data"
        assert shown.locator("b").count() == 2  # the layer's and the selection's


def test_a_frame_that_starts_out_hidden_is_laid_out_when_it_shows(show):
    page = show(f"<div hidden>{pausecomp.explain('or:3', '010')._repr_html_()}</div>")
    page.frames[1].wait_for_selector("body.ready", state="attached")
    page.evaluate("document.querySelector('div').hidden = false")
    page.frames[1].wait_for_function("() => document.querySelectorAll('.token').length === 7")
    assert page.frames[1].locator(".token").first.bounding_box()["width"] > 40


def test_a_program(show):
    model = pausecomp.compile(DATA / "dyck1.crasp", keep_all=True)
    page = show(pausecomp.explain(DATA / "dyck1.crasp", "(())", model.force({"violation": 1})).html())
    row = page.locator("#lines tbody tr", has_text="violations :=")
    assert row.locator("td small").all_inner_texts() == list("00000")
    assert row.locator("td b").all_inner_texts() == list("01234")
    assert page.locator("tr:has(td.first) th b").inner_text() == "violation"
    assert page.locator("tr.waiting th b").all_inner_texts() == ["violations", "matched", "dyck"]
    page.locator("tr.selected").focus()
    press(page, "ArrowDown", "Space")
    assert page.locator("#attention .mark").count() == 1 and "block 2" in page.locator("#detail").inner_text()
    press(page, "Escape")
    assert page.locator("tr.selected, .mark").count() == 0


def test_channels_are_labelled_by_the_block_shown(show):
    model = pausecomp.compile(DATA / "dyck1.crasp", keep_all=True)
    page = show(pausecomp.explain(DATA / "dyck1.crasp", "(())", model).html())
    for name in ("lefts", "violation", "violations", "dyck"):
        place = model.locate(name)
        page.locator("#layer").fill(str(place.layer))
        labels = page.locator(f"#{place.stage.replace('output', 'network')} text.end").all_text_contents()
        assert labels[model.transformer.channels.index(place.channel) // 2] == name
        assert not any("|" in label for label in labels) and ("lefts" in labels) == (name == "lefts")


def test_a_program_s_tooltip_follows_the_block(show):
    page = show(pausecomp.explain(DATA / "dyck1.crasp", "(())").html())
    x, y = middle(page.locator("#network text.end", has_text="dyck"))
    page.mouse.move(x + 130, y)
    assert "dyck is F" in page.locator("#tip").inner_text()
    press(page, "[")
    assert page.locator("#tip").is_visible() and "dyck is" not in page.locator("#tip").inner_text()


def test_a_long_word_opens_at_its_end_and_scrolls_by_keyboard(show):
    page = show(pausecomp.explain(DATA / "dyck1.crasp", "()" * 40).html())
    settle(page)
    assert 0 < middle(page.locator("thead th").last)[0] < 1300
    assert "80" in page.locator("#network text").all_text_contents()
    start = page.locator(".scroll").evaluate("box => box.scrollLeft")
    page.locator("tbody tr").first.focus()
    press(page, "ArrowLeft")
    page.wait_for_function(f"() => document.querySelector('.scroll').scrollLeft < {start}")
    assert page.locator("#where b").inner_text() == "Block 3 of 3"


def test_a_short_word_fits_beside_long_names(show):
    page = show(pausecomp.explain(DATA / "anbncn.crasp", "aaaabbbbcccc").html())
    settle(page)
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
    ("source", "given", "options"),
    [
        ("INPUT(a)\nOUTPUT(a)", "1", {}),
        ("INPUT(a)\nOUTPUT(a)", "1", {"layout": "wide"}),
        ("a & ~a", "1", {"layout": "chain"}),
        ('"a"', "", {}),
        ("majority:101", "1" * 101, {}),
        ("ripple-adder:90", "1" * 180, {}),
    ],
    ids=["no gate", "no gate, wide", "constant", "no block", "broad", "cone"],
)
def test_unusual_shapes(source, given, options, show):
    source = pausecomp.read(source) if ":" in source else pausecomp.parse(source)
    page = show(pausecomp.explain(source, given, **options).html())
    page.keyboard.press("ArrowLeft")
    for picture in page.locator(".viewport").all():
        picture.focus()
        press(page, "ArrowUp", "ArrowLeft", "Space", "+")
        assert page.locator("#tip").is_visible() and picture.locator("text").count() > 0
