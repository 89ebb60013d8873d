import json
import re

import torch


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
