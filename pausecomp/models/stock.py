"""An export's network, as stock transformers load and run it."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from pausecomp.basics.errors import InputError
from pausecomp.basics.extras import require
from pausecomp.basics.limits import check_limit
from pausecomp.basics.progress import progress_bar
from pausecomp.core.ambient import plain_torch

PRODUCTS_A_SCORE = 100  # multiply-adds of a matrix product that take about as long as one attention score
WORK_A_SECOND = 3 * 10**7  # of `Dimensions.work`, on a slow core
BATCH_NUMBERS = 1 << 20  # scores and activations of one layer that are held at a time
DECODED_NUMBERS = 1 << 24  # cached keys and values that are held at a time
WINDOWS = 2  # a model with a window has no length, and is sized and checked as if it had so many
# For each class, what in its config changes the answers of given weights.
_GPT = "n_head activation_function afn layer_norm_epsilon scale_attn_weights scale_attn_by_inverse_layer_idx"
_LLAMA = "num_attention_heads head_dim hidden_act rms_norm_eps rope_type rope_theta sliding_window"
SETTINGS = {"gpt2": _GPT, "openai-gpt": _GPT, "llama": _LLAMA, "mistral": _LLAMA}


@dataclass(frozen=True)
class Dimensions:
    """The sizes of a stock model, from which its costs follow."""

    layers: int
    heads: int
    width: int
    block_weights: int  # of all layers
    units: int
    positions: int
    tokens: int
    masks: int  # matrices of positions × positions that the class holds, whatever it is run on

    @classmethod
    def of(cls, config: Any) -> Self:
        """From a config of transformers, which knows most sizes by the same names in every class."""
        layers, heads, width = config.num_hidden_layers, config.num_attention_heads, config.hidden_size
        # Every block of OpenAI-GPT stores its causal mask, and attention forms a few more for each head.
        masks = layers + 6 * heads if config.model_type == "openai-gpt" else 0
        if SETTINGS[config.model_type] is _LLAMA:
            rows = 4 * heads * config.head_dim + 3 * (units := config.intermediate_size)
        else:
            rows = 4 * width + 2 * (units := getattr(config, "n_inner", None) or 4 * width)
        positions = WINDOWS * (getattr(config, "sliding_window", None) or 0) or config.max_position_embeddings
        return cls(layers, heads, width, layers * rows * width, units, positions, config.vocab_size, masks)

    @property
    def weights(self) -> int:
        return self.block_weights + (self.positions + 2 * self.tokens) * self.width

    @property
    def scores(self) -> int:
        """Of one input that fills the position table."""
        return max(self.layers, 1) * self.heads * self.positions**2

    @property
    def work(self) -> int:
        """The time of one such input, counted in scores."""
        return self.scores + self.positions * (self.block_weights + self.tokens * self.width) // PRODUCTS_A_SCORE

    def check(self, what: str, remedy: str, inputs: int = 1) -> None:
        check_limit("numbers", self.weights + self.masks * self.positions**2, what, remedy)
        check_limit("scores", inputs * self.scores, what, remedy)


class Stock(nn.Module):
    """Token ids are (batch, n), and batches are split to bound memory."""

    def __init__(self, folder: Path, precision: str = "auto") -> None:
        super().__init__()
        transformers = require("transformers", "hf", "running an export")
        only_files = {"local_files_only": True, "trust_remote_code": False}
        with _loading(folder):
            config = transformers.AutoConfig.from_pretrained(folder, **only_files)
            if config.model_type not in SETTINGS:
                raise ValueError(f"no export is of the type {config.model_type}")
            self.shape = Dimensions.of(config)
        self.shape.check(f"{folder}: this stock model, to run,", "")
        with _loading(folder):
            self.network, found = transformers.AutoModelForCausalLM.from_pretrained(
                folder, dtype=precision, use_safetensors=True, output_loading_info=True, **only_files
            )
            if strays := sorted(map(str, {*found["missing_keys"], *found["unexpected_keys"]})):
                raise ValueError(f"its tensors do not fit its config.json, starting with {strays[0]}")

    @property
    def precision(self) -> str:
        return str(self.network.dtype).removeprefix("torch.")

    def digest(self) -> str:
        """Of the weights and settings as loaded, however their files were written."""
        config = self.network.config
        settings = config.to_dict() | (getattr(config, "rope_parameters", None) or {})
        digest = hashlib.sha256(repr([settings.get(key) for key in SETTINGS[config.model_type].split()]).encode())
        for _, weight in sorted(self.network.named_parameters()):
            digest.update(weight.detach().cpu().contiguous().view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def read(self, ids: Tensor, reading: Callable[[Tensor], Tensor] = lambda states: states) -> Tensor:
        """What `reading` makes of the last hidden states, (batch, n, width)."""
        shape, length, body = self.shape, ids.shape[1], self.network.base_model
        size = BATCH_NUMBERS // (shape.heads * length**2 + length * (shape.width + shape.units))
        with self._running(ids, size, 1) as batches:
            inputs = ({"input_ids": batch, "attention_mask": torch.ones_like(batch)} for batch in batches)
            return torch.cat([reading(body(**each, use_cache=False).last_hidden_state) for each in inputs])

    @torch.no_grad()
    def logits(self, states: Tensor, tokens: Tensor | None = None) -> Tensor:
        """Of all tokens, or of some for each position, (n, some). A Llama has too many for all to be held at once."""
        head = self.network.get_output_embeddings()
        with plain_torch(states.device):
            return (head(states) if tokens is None else torch.einsum("bnw,ntw->bnt", states, head.weight[tokens])).cpu()

    def likeliest(self, states: Tensor) -> Tensor:
        """The token with the largest logit."""
        parts = states.flatten(0, 1).split(max(1, BATCH_NUMBERS // self.shape.tokens, 256))
        return torch.cat([self.logits(part).argmax(-1) for part in parts]).view(states.shape[:2])

    def decode(self, ids: Tensor, given: int, caches: dict[int, Any]) -> Tensor:
        """The ids, with all but the first so many replaced by greedy decoding. The last one has not been read yet.

        `caches` holds what was read before, for each batch, and gains what is read now.
        """
        shape, ids = self.shape, ids.clone()
        size = DECODED_NUMBERS // (shape.positions * 2 * shape.layers * shape.width + shape.tokens)
        forward = partial(self.network, use_cache=True, logits_to_keep=1)
        cache = "cache" if "cache" in signature(self.network.forward).parameters else "past_key_values"  # as in 5.23
        with self._running(ids, size, ids.shape[1] - given) as batches:
            for number, batch in enumerate(batches):
                for start, end in pairwise([0, *range(given, ids.shape[1])]):
                    step = forward(batch[:, start:end], **{cache: caches.get(number)})
                    batch[:, end], caches[number] = step.logits[:, -1].argmax(-1), step[cache]
            return torch.cat(batches).cpu()

    @contextmanager
    def _running(self, ids: Tensor, size: int, calls: int) -> Iterator[tuple[Tensor, ...]]:
        """Yields batches of that size, and shows how many layers have been run."""
        device, layers = self.network.device, self.shape.layers
        batches = ids.long().to(device).split(max(size, 1))
        with ExitStack() as stack, torch.no_grad(), plain_torch(device):
            advance = stack.enter_context(progress_bar("transformers", "layer", len(batches) * calls * layers))

            def count(*_: object) -> None:
                advance(1)

            for block in next(part for part in self.network.base_model.children() if isinstance(part, nn.ModuleList)):
                stack.enter_context(block.register_forward_hook(count))
            yield batches


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    """Without the library's bars and reports, and with one message for whatever goes wrong."""
    from transformers.utils import logging

    def no_bar(factory: Any, arguments: Any, keywords: Any) -> Any:
        return factory(*arguments, **{**keywords, "disable": True})

    hook, verbosity = logging.set_tqdm_hook(no_bar), logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except Exception as error:  # transformers, its hub and safetensors have no common root
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{folder}: transformers cannot load this export ({cause}); export it again") from None
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)
