"""What holds of an export in every layout."""

import pytest
import torch

import pausecomp
from circuits import CircuitBuilder
from pausecomp.basics.errors import Notice
from pausecomp.basics.options import LAYOUTS
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support.circuits import all_inputs, by_definition, random_circuit

pytest.importorskip("transformers")
pytestmark = pytest.mark.parametrize("layout", LAYOUTS)

INPUTS = all_inputs(5)


def exported(circuit, folder, layout, **options):
    pausecomp.export(circuit, folder, layout=layout, **options)
    return Stock(folder)


def test_text_gives_the_outputs(layout, tmp_path):
    circuit = random_circuit(3)
    stock = exported(circuit, tmp_path, layout)
    texts = ["".join(str(int(bit)) for bit in row) for row in INPUTS]
    inputs = stock.tokenizer(texts, padding=True, return_tensors="pt")
    expected = [by_definition(circuit, row) for row in INPUTS]
    assert stock.answers(inputs).tolist() == expected == pausecomp.load(tmp_path).run(INPUTS).tolist()
    assert len(stock.model(**inputs, output_attentions=True).attentions) == stock.model.config.n_layer
    # Tools that drop a tokenizer's added tokens, or that decode and encode again, keep the pauses.
    ids = inputs.input_ids[9].tolist()
    assert stock.tokenizer.encode(texts[9], add_special_tokens=False) == ids
    assert stock.tokenizer.encode(stock.tokenizer.decode(ids)) == ids
    assert stock.tokenizer.pad_token_id not in inputs.input_ids
    for text in ("1011", "101101", "10112"):
        with pytest.raises(IndexError):
            stock.model(**stock.tokenizer(text, return_tensors="pt"))


def test_16_bits_are_enough(layout, tmp_path):
    circuit = random_circuit(2)
    done = pausecomp.export(circuit, tmp_path, layout=layout)
    assert done.right_in == Stock(tmp_path).about["right_in"] == dict.fromkeys(("float32", "bfloat16", "float16"), True)
    for dtype in (torch.bfloat16, torch.float16):
        assert Stock(tmp_path, dtype=dtype).outputs(INPUTS) == [by_definition(circuit, row) for row in INPUTS]


def test_other_tables_and_radices(layout, tmp_path):
    circuit = random_circuit(4)
    for options in ({"lut": 2, "radix": 3}, {"lut": 5, "radix": 64, "precision": "float64"}):
        stock = exported(circuit, tmp_path, layout, **options | ({"radix": None} if layout == "wide" else {}))
        assert stock.outputs(INPUTS) == [by_definition(circuit, row) for row in INPUTS]


def test_constant_repeated_and_negated_outputs_and_an_unread_input(layout, tmp_path):
    builder = CircuitBuilder("ports")
    a, b, _ = builder.inputs("x", 3)
    y = builder.xor(a, b)
    builder.outputs("y", [y, a, builder.constant(True), y, ~y, ~a, builder.and_(a, ~a), a])
    circuit = builder.build()
    assert exported(circuit, tmp_path, layout).outputs(all_inputs(3)) == [
        by_definition(circuit, row) for row in all_inputs(3)
    ]


def test_a_circuit_without_inputs(layout, tmp_path):
    stock = exported(pausecomp.parse(".model m\n.outputs y z\n.names y\n1\n.names z\n.end"), tmp_path, layout)
    assert stock.answers(stock.tokenizer("", return_tensors="pt")).tolist() == [[1, 0]]


def test_check_notices_damage(layout, tmp_path):
    stock = exported("equal:2", tmp_path, layout)
    assert pausecomp.check("equal:2", tmp_path)
    stock.model.transformer.h[-1].mlp.c_proj.weight.data.mul_(0)
    stock.model.save_pretrained(tmp_path)
    with pytest.warns(Notice, match="not as it was exported"):
        assert not pausecomp.check("equal:2", tmp_path)
