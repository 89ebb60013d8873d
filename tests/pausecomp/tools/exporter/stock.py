"""An export as its user sees it: through transformers and pausecomp.json alone."""

import json

import pytest
import torch


class Stock:
    def __init__(self, folder, **loading):
        transformers = pytest.importorskip("transformers")
        self.model = transformers.AutoModelForCausalLM.from_pretrained(folder, **loading).requires_grad_(False)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.about = json.loads((folder / "pausecomp.json").read_text())

    def outputs(self, rows):
        """A circuit's, with the token ids written out."""
        pauses = [2] * self.about["pause_tokens"]
        logits = self.model(torch.tensor([[*map(int, row), *pauses] for row in rows])).logits
        return logits[:, self.about["output_positions"]].argmax(-1).tolist()

    def verdicts(self, word):
        """A program's outputs after BOS and after each symbol."""
        logits = self.model(**self.tokenizer(word, return_tensors="pt")).logits[0]
        return (logits[:, self.about["accept_token_ids"]] > logits[:, self.about["reject_token_ids"]]).tolist()
