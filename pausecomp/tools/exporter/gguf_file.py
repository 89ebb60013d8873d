"""A Llama in one GGUF file, for llama.cpp.

Its quantiser would turn −1 into −7/8 in Q4_0. Our weights are small whole numbers times a scale, so the blocks are
written here, with a quarter of a block's largest value as its scale, and are exact.
"""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType, LlamaFileType, TokenType
from numpy.typing import NDArray

from pausecomp.basics.errors import InexactError
from pausecomp.basics.text import printable
from pausecomp.models.prompts import GGUF_KEY
from pausecomp.tools.exporter.checkpoint import Checkpoint
from pausecomp.tools.exporter.llama import BLOCK, round_up

SPARE, CONTEXT_STEP = 8, 256  # llama.cpp's tools stop a few tokens short of the context, whose size they round up
# llama.cpp's tokenizer needs these. They are embedded as EOS is, and are never predicted.
MORE_TOKENS = {
    "<unk>": TokenType.UNKNOWN,
    "<s>": TokenType.CONTROL,
    **{f"<0x{n:02X}>": TokenType.BYTE for n in range(256)},
}
DESCRIBED = "format version name kind inputs outputs ascending doubtful_order cycles protocol token_offsets"
Weights = NDArray[np.float32]


def write(path: Path, checkpoint: Checkpoint, description: dict[str, Any]) -> str:
    """Write the file, and read it back. Returns the type of its matrices."""
    tensors, right_in = _tensors(checkpoint), description["right_in"]
    if not right_in.get("float16"):
        raise InexactError(
            f"{description['name']} is wrong in float16, in which llama.cpp keeps its keys; nothing was written; "
            "export its source with the default --radix"
        )
    # Beside Q4_0 weights, llama.cpp rounds activations to 8 bits. That is exact if every channel holds 0 or ±1.
    sizes = np.unique(np.abs(tensors["token_embd.weight"]))
    blocks = {name: _q4_0(tensor) for name, tensor in tensors.items() if tensor.ndim == 2}
    in_4_bits = (
        len(sizes) <= 3
        and right_in["bfloat16"]
        and all(
            np.array_equal(gguf.dequantize(packed, GGMLQuantizationType.Q4_0), tensors[name])
            for name, packed in blocks.items()
        )
    )
    writer, tokens = gguf.GGUFWriter(path, "llama"), [*checkpoint.tokens, *MORE_TOKENS]
    writer.add_file_type(LlamaFileType.MOSTLY_Q4_0 if in_4_bits else LlamaFileType.MOSTLY_F16)
    writer.add_string(GGUF_KEY, json.dumps({key: description[key] for key in DESCRIBED.split()}))
    writer.add_name(printable(description["name"]))
    _add_sizes(writer, checkpoint.config)
    _add_tokens(writer, tokens, checkpoint.config["eos_token_id"])
    for name, tensor in tensors.items():
        if in_4_bits and name in blocks:
            writer.add_tensor(name, blocks[name], raw_dtype=GGMLQuantizationType.Q4_0)
        else:
            writer.add_tensor(name, tensor.astype(np.float16) if name in blocks else tensor)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()
    if not _holds(path, tensors, tokens):
        raise InexactError(
            f"{description['name']}: the GGUF file does not read back as it was written, so it was not kept"
        )
    return "Q4_0" if in_4_bits else "F16"


def _tensors(checkpoint: Checkpoint) -> dict[str, Weights]:
    """As they were checked in float16, under llama.cpp's names."""
    names, shape = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, checkpoint.shape.layers), checkpoint.shape
    tensors = {}
    for name, tensor in checkpoint.tensors.items():
        weights = tensor.half().float().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # RoPE pairs neighbouring rows there, and halves here
            weights = weights.reshape(shape.heads, 2, -1, shape.width).swapaxes(1, 2).reshape(weights.shape)
        elif name in ("model.embed_tokens.weight", "lm_head.weight"):
            weights = np.pad(weights, ((0, len(MORE_TOKENS)), (0, 0)), "constant" if "head" in name else "edge")
        tensors[str(names.get_name(name, [".weight"]))] = weights
    return tensors


def _q4_0(weights: Weights) -> NDArray[np.uint8]:
    """A block is a float16 scale, and 32 multiples of it plus 8: the first half in the low bits of 16 bytes."""
    blocks = weights.reshape(len(weights), -1, BLOCK)
    scales = np.abs(blocks).max(-1, keepdims=True) / 4
    low, high = np.split((np.rint(blocks / np.where(scales, scales, 1)) + 8).astype(np.uint8), 2, axis=-1)
    packed = np.concatenate([scales.astype("<f2").view(np.uint8), low | high << 4], axis=-1)
    return packed.reshape(len(weights), -1).astype(np.uint8)


def _add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(round_up(config["max_position_embeddings"] + SPARE, CONTEXT_STEP))
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    for add in (writer.add_key_length, writer.add_value_length, writer.add_rope_dimension_count):
        add(config["head_dim"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokens(writer: gguf.GGUFWriter, tokens: list[str], eos: int) -> None:
    """Ours are user-defined tokens, which llama.cpp finds whole in any text."""
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([*[TokenType.USER_DEFINED] * eos, TokenType.CONTROL, *MORE_TOKENS.values()])
    writer.add_eos_token_id(eos)
    writer.add_unk_token_id(eos + 1)
    writer.add_bos_token_id(eos + 2)
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)


def _holds(path: Path, tensors: dict[str, Weights], tokens: list[str]) -> bool:
    reader = gguf.GGUFReader(path)
    found = {tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type) for tensor in reader.tensors}
    same_weights = found.keys() == tensors.keys() and all(np.array_equal(found[name], tensors[name]) for name in found)
    return same_weights and reader.fields[gguf.Keys.Tokenizer.LIST].contents() == tokens
