"""The options that circuit files are read under, and what became of them."""

import os
import warnings
from dataclasses import dataclass, field

from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.options import Reading

_HDL = "Verilog, BLIF and Yosys's JSON"
_APPLIES_TO = {"top": _HDL, "library": _HDL, "mux": ".bench files", "cycles": "circuits"}
_APPLIES_TO |= dict.fromkeys(["parameter", "define", "include"], "Verilog")


@dataclass
class ReadRequest:
    """Two files that are compared share one, since a netlist no longer has the parameters of its design."""

    options: Reading = field(default_factory=Reading)
    shared: bool = False
    _used: set[str] = field(default_factory=set)
    _missed: dict[str, InputError] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for library in self.options.library:
            if not os.path.exists(library):
                raise InputError(f"{library}: there is no such file or folder for --library; check the path")
        for folder in self.options.include:
            if not os.path.isdir(folder):
                raise InputError(f"{folder}: there is no such folder for --include; check the path")

    def use(self, option: str, name: str = "") -> None:
        self._used |= {option, f"{option} {name}".strip()}

    def miss(self, option: str, name: str, error: InputError) -> None:
        """A file lacks what an option names. That is an error, unless the other file has it."""
        if not self.shared:
            raise error
        self._missed[f"{option} {name}"] = error

    def settle(self) -> None:
        """Once everything has been read."""
        for key, error in self._missed.items():
            if key not in self._used:
                raise error
            warnings.warn(f"{str(error).partition('; ')[0]}, so --{key} applies to the other side alone", Notice, 4)
        for option, kinds in _APPLIES_TO.items():
            if getattr(self.options, option) and option not in self._used:
                warnings.warn(f"--{option} applies only to {kinds}, and was ignored", Notice, stacklevel=4)
