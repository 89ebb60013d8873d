"""The model file: safetensors, with a versioned JSON description in its metadata. See docs/model-file.md."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor
from xxhash import xxh3_128

from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.core import arithmetic
from pausecomp.core.transformer import Head, Layer, Linear, Norm, Transformer

VERSION = 3
KEY = "pausecomp"
SOURCE = "source."  # the prefix of a front end's own tensors
SETTINGS = ("channels", "tokens", "periodic", "repeats", "pause", "decodes", "turn")


@dataclass(frozen=True)
class Contents:
    kind: str
    name: str
    transformer: Transformer
    described: dict[str, Any]
    tensors: dict[str, Tensor]
    altered: bool  # whether these are other weights than those that `described` speaks of


def write(path: files.PathLike, contents: Contents) -> None:
    contents.transformer.validate()
    description = {
        "version": VERSION,
        "kind": contents.kind,
        "name": contents.name,
        **_structure(contents.transformer),
        "source": contents.described,
        "altered": contents.altered,
    }
    tensors = contents.transformer.state_dict() | {SOURCE + name: x for name, x in contents.tensors.items()}
    description["digest"] = _digest(description, tensors)
    files.write_bytes(path, safetensors.torch.save(_apart(tensors), {KEY: json.dumps(description, sort_keys=True)}))


def checksum(transformer: Transformer) -> int:
    """Of all that a transformer computes from. Every compile pays for it, so it is a fast one."""
    digest = xxh3_128()
    for part in _parts(_structure(transformer), transformer.state_dict()):
        digest.update(part)
    return digest.intdigest()


def _structure(transformer: Transformer) -> dict[str, Any]:
    modes = {mode: getattr(transformer.arithmetic, mode, None) for mode in ("rounding", "accumulate")}
    return {
        "arithmetic": {"name": transformer.arithmetic.name, **{k: v for k, v in modes.items() if v}},
        **{key: getattr(transformer, key) for key in SETTINGS},
        "layers": [
            {
                "offsets": [head.offset for head in layer.each_head()],
                "windows": [head.window for head in layer.each_head()],
                "post_norm": bool(layer.norms),
            }
            for layer in transformer.each_layer()
        ],
    }


def _digest(description: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for part in _parts(description, tensors):
        digest.update(part)
    return digest.hexdigest()


def _parts(description: dict[str, Any], tensors: dict[str, Tensor]) -> Iterator[bytes | memoryview]:
    names = sorted(tensors)
    shapes = [[name, str(tensors[name].dtype), tensors[name].shape] for name in names]
    yield json.dumps([description, shapes], sort_keys=True, default=str).encode()
    for tensor in (tensors[name] for name in names if tensors[name].numel()):
        yield tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data


def _apart(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """safetensors refuses tensors that share memory, as tied parameters do."""
    users = Counter(tensor.untyped_storage().data_ptr() for tensor in tensors.values())
    return {
        name: tensor.to("cpu", copy=users[tensor.untyped_storage().data_ptr()] > 1).contiguous()
        for name, tensor in tensors.items()
    }


def read(path: files.PathLike) -> Contents:
    try:
        with open(files.name_of(path), "rb") as stream:  # for the system's own words on what is wrong
            if stream.read(3) == b"\x1f\x8b\x08" and os.fspath(path).lower().endswith(".gz"):
                raise InputError(f"{path}: a model is not read compressed; run gunzip on it first")
        with safetensors.safe_open(os.fspath(path), "pt") as file:
            metadata = file.metadata() or {}
            names = file.keys() if KEY in metadata else []
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}); check the path") from None
    except (safetensors.SafetensorError, RuntimeError, TypeError, OverflowError) as error:
        raise InputError(f"{path}: not a model file, or a truncated one ({error}); compile it again") from None
    if KEY not in metadata:
        raise InputError(f"{path}: a safetensors file, but not a pausecomp model; make one with pausecomp compile")
    with damage_reported(path):
        description = json.loads(metadata[KEY])
        version = description["version"]
        newer = version > VERSION
    if newer:
        raise InputError(f"{path}: format version {version} is newer than this pausecomp reads; upgrade pausecomp")
    with damage_reported(path):
        if type(version) is not int or version < 1 or not isinstance(description["name"], str):
            raise ValueError("its version or name is not valid")
        damaged = version > 1 and description.pop("digest") != _digest(description, tensors)
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(description, tensors)
        extra = {name.removeprefix(SOURCE): tensors.pop(name) for name in list(tensors) if name.startswith(SOURCE)}
        transformer = _transformer(description, tensors)
        altered = damaged or bool(description["altered"])
        return Contents(description["kind"], description["name"], transformer, description["source"], extra, altered)


def _from_version_1(description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """No model decoded, and every circuit was in `wires`, where vertex v's token is at v + offsets[v + 1]."""
    description.update(decodes=False, altered=False)
    if description["kind"] == "circuit":
        description["source"].update(layout="wires", making={"radix": 2, "latches": []})
        ends = tensors[SOURCE + "offsets"][1:]
        positions = torch.arange(len(ends)) + ends
        tensors[SOURCE + "outputs"] = torch.searchsorted(positions, tensors["read_at"], out_int32=True)


def _from_version_2(description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """No model took turns, and no head had a window. A circuit's protocol was not stored; its layout supplies it."""
    description.update(turn=None)
    for layer in description["layers"]:
        layer.update(windows=[None] * len(layer["offsets"]))


# Entry n − 1 takes the description and the tensors from version n to the next.
MIGRATIONS = (_from_version_1, _from_version_2)


@contextmanager
def damage_reported(path: files.PathLike) -> Iterator[None]:
    """Turns whatever a malformed description causes into one message."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: the model file is damaged ({cause}); compile it again") from None


def _transformer(description: dict[str, Any], tensors: dict[str, Tensor]) -> Transformer:
    def take(prefix: str, *names: str) -> list[Tensor]:
        return [tensors.pop(f"{prefix}.{name}") for name in names]

    def layer(prefix: str, offsets: list[int | None], windows: list[int | None], post_norm: bool) -> Layer:
        matrices = [take(f"{prefix}.heads.{number}", "query", "key", "value") for number in range(len(offsets))]
        heads = [Head(q, k, v, *reach) for (q, k, v), *reach in zip(matrices, offsets, windows, strict=True)]
        hidden, output = (Linear(*take(f"{prefix}.{part}", "weight", "bias")) for part in ("hidden", "output"))
        norms = [Norm(*take(f"{prefix}.norms.{number}", "gain", "bias")) for number in range(2 if post_norm else 0)]
        return Layer(heads, hidden, output, norms)

    transformer = Transformer(
        arithmetic.named(**description["arithmetic"]),
        embedding=tensors.pop("embedding"),
        positions=tensors.pop("positions", None),
        layers=[layer(f"layers.{number}", **entry) for number, entry in enumerate(description["layers"])],
        readout=Linear(*take("readout", "weight", "bias")),
        read_at=tensors.pop("read_at", None),
        **{key: description[key] for key in SETTINGS},
    )
    if tensors:
        raise ValueError(f"it has no place for the tensor {min(tensors)}")
    return transformer
