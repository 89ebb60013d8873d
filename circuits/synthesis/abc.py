"""Finds ABC and runs scripts in it. It sees only numbered ports and files of ours, so no user's text is in a script."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import numpy as np

from circuits.circuit import Circuit, Op
from circuits.formats import blif
from circuits.formats.link import link
from circuits.formats.source import SourceFile
from circuits.formats.writers import write
from circuits.rewrite.two_input import TwoInput, to_two_input
from pausecomp.basics import children, files
from pausecomp.basics.errors import InputError, LimitError
from pausecomp.basics.limits import check_limit

HOW_TO_GET_ABC = 'in a clone of pausecomp, run pip install ".[hdl]", or put yosys-abc, berkeley-abc or abc on the PATH'
SOURCE, PREPARED = "source.aig", "prepared.aig"
_WRITTEN = Op.INPUT, Op.FALSE, Op.TRUE, Op.COVER
_VERSION = re.compile(r"ABC ([0-9.]+)(?: \(compiled (\w+) +([0-9]+) ([0-9]+))?")


def find_abc() -> "Abc | None":
    """The one that comes with pyosys, or else one on the PATH."""
    spec = find_spec("pyosys")
    shipped = [shutil.which("yosys-abc", path=folder) for folder in (spec and spec.submodule_search_locations) or ()]
    program = next(filter(None, [*shipped, *map(shutil.which, ("yosys-abc", "berkeley-abc", "abc"))]), None)
    return _abc(str(Path(program).absolute())) if program else None


@dataclass(frozen=True)
class Abc:
    program: str

    @cached_property
    def version(self) -> str:
        """ABC's number has not changed for years, so this has the day on which it was built too."""
        with files.scratch_folder() as folder:
            found = _VERSION.search(self.run("version", folder, "ABC"))
        return "unknown" if not found else "{} of {} {} {}".format(*found.groups()) if found[2] else found[1]

    def run(self, script: str, folder: Path, what: str) -> str:
        """What it prints. It stops at the first command that fails. With -s it reads no abc.rc."""
        return children.run([self.program, "-s", "-q", script], folder, what=what, remedy="use --optimize none").said


_abc = cache(Abc)


def for_abc(source: Circuit) -> TwoInput:
    """The two-input gates that ABC starts from. A proof is easier from these than from a wide threshold gate."""
    return to_two_input(source, 2, keep_all=False)


class Workbench:
    """Runs scripts on one circuit, and keeps the files that later scripts may read. The first is `SOURCE`."""

    def __init__(self, abc: Abc, circuit: Circuit) -> None:
        self._abc, self.circuit, self._numbers = abc, circuit, count()
        names = *(f"i{k}" for k in range(circuit.num_inputs)), *[""] * circuit.num_gates
        numbered = replace(circuit, names=names, output_names=tuple(f"o{k}" for k in range(len(circuit.outputs))))
        self._source = write(numbered, ".aig")
        self._prepared: dict[tuple[str, ...], bytes | LimitError] = {}

    @contextmanager
    def opened(self, preparation: tuple[str, ...]) -> Iterator[Path]:
        """A folder with `SOURCE`, and with `PREPARED`, which is the source after those scripts. They run only once."""
        with files.scratch_folder() as folder:
            (folder / SOURCE).write_bytes(self._source)
            if preparation not in self._prepared:
                self._prepared[preparation] = self._prepare(folder, preparation)
            if isinstance(prepared := self._prepared[preparation], LimitError):
                raise prepared
            (folder / PREPARED).write_bytes(prepared)
            yield folder

    def _prepare(self, folder: Path, scripts: Sequence[str]) -> bytes | LimitError:
        (folder / PREPARED).write_bytes(self._source)
        try:
            for script in scripts:
                self._run(f"&r {PREPARED}; {script}; &w {PREPARED}", folder)
        except LimitError as error:
            return error
        return (folder / PREPARED).read_bytes()

    def _run(self, script: str, folder: Path) -> None:
        self._abc.run(script, folder, f"{self.circuit.name}: ABC")

    def apply(self, folder: Path, start: str, scripts: Sequence[str]) -> dict[str, Circuit]:
        """Run one script after another on the file `start`, and give the circuit after each, by its file.

        Not every command takes every circuit, nor is it in every version. The scripts after one that fails start anew.
        """
        steps = {f"{next(self._numbers)}.blif": script for script in scripts}
        results = {}
        while steps:
            commands = [f"read {start}", *(f"{script}; write_blif {name}" for name, script in steps.items())]
            self._run("; ".join(commands), folder)
            for name in list(steps):
                del steps[name]
                if (result := self._read(folder / name)) is None:
                    break
                results[name] = result
        return results

    def _read(self, path: Path) -> Circuit | None:
        """None unless the file holds covers and constants, with the right number of ports."""
        if not path.is_file():
            return None
        check_limit("bytes", path.stat().st_size, f"{self.circuit.name}: the circuit from ABC")
        try:
            text = path.read_text(encoding="ascii", errors="replace")
            result = link(blif.read(text, SourceFile(path.name)), self.circuit.name)
        except InputError:
            return None
        ours, theirs = ((one.num_inputs, len(one.outputs)) for one in (self.circuit, result))
        return result if ours == theirs and not result.latches and np.isin(result.ops, _WRITTEN).all() else None
