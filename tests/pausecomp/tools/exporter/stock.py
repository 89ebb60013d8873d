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
        ids = torch.tensor([[*map(int, row), *[2] * self.about["pause_tokens"]] for row in rows])
        return self.answers({"input_ids": ids, "attention_mask": torch.ones_like(ids)}).tolist()

    def answers(self, inputs):
        if self.about.get("generated_tokens"):
            return self.model.generate(**inputs)[:, -len(self.about["outputs"]) :]
        logits = self.model(**inputs).logits
        if self.about.get("layout") == "wide":
            return logits[:, -1, torch.tensor(self.about["output_token_ids"])].argmax(-1)
        return logits[:, self.about["output_positions"]].argmax(-1)

    def verdicts(self, word):
        """A program's outputs after BOS and after each symbol."""
        logits = self.model(**self.tokenizer(word, return_tensors="pt")).logits[0]
        return (logits[:, self.about["accept_token_ids"]] > logits[:, self.about["reject_token_ids"]]).tolist()
