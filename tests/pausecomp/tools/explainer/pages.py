import json
import re

import torch

LAYOUTS = ["wires", "gates", "chain", "wide"]


def page_data(explanation):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', explanation.html())[1])


def invert_gate(model, name):
    """Damages a circuit's model in place: one gate gives the opposite of what it should."""
    transformer = model.transformer
    base, high, low = map(transformer.channels.index, ("base", "high", "low"))
    with torch.no_grad():
        row = transformer.positions[model.locate(name).token]
        row[base] = transformer.arithmetic.one - row[base]
        row[[high, low]] = row[[low, high]]
    return model


def drawn_values(data, row):
    """Evaluates the picture by its labels alone, and gives the value of each node."""
    values = {}

    def value(index):
        if index not in values:
            node = data["nodes"][index]
            bits = [value(source) != negated for source, negated, _ in node["reads"]]
            values[index] = bool(row[index]) if node["kind"] == "input" else _by_label(data, node, bits)
        return values[index]

    return [value(index) for index in range(len(data["nodes"]))]


def _by_label(data, node, bits):
    label, weights = node["gate"] or "BUF", [weight for *_, weight in node["reads"]]
    total = sum(weight for weight, bit in zip(weights, bits, strict=True) if bit)
    if label == "LUT":
        true = {"~" * (not bit) + data["nodes"][wire[0]]["name"] for wire, bit in zip(node["reads"], bits, strict=True)}
        return any(true.issuperset(cube.split(" & ")) for cube in node["formula"].split(" | "))
    if label[0] in "≥<":
        return (total >= int(label[1:])) == (label[0] == "≥")
    plain = {"0": False, "AND": all(bits), "OR": any(bits), "XOR": total % 2 == 1, "BUF": total > 0}
    negated = {"1": "0", "NAND": "AND", "NOR": "OR", "XNOR": "XOR", "NOT": "BUF"}
    return plain[label] if label in plain else not plain[negated[label]]
