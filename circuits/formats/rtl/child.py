"""The reading itself, which runs in a child process, since a few lines of Verilog can ask for any amount of work."""

import gc
import sys
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import NamedTuple

from circuits.formats.netlist import Netlist
from circuits.formats.rtl.library import Outline, Text
from circuits.formats.source import SourceFile
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import Limits, size_limits

_DEPTH = 1_000_000  # of calls: the walks follow paths through the gates
_STACK = 1 << 27  # bytes


class Answer(NamedTuple):
    result: Netlist | InputError
    notices: list[str]


class Job(NamedTuple):
    source: SourceFile
    main: Text
    libraries: Sequence[Text]
    outline: Outline | None
    limits: Limits

    def answer(self) -> Answer:
        from circuits.formats.rtl import core, modules, sources

        with size_limits(**asdict(self.limits)), warnings.catch_warnings(record=True) as notices:
            warnings.simplefilter("always")
            try:
                top = self.outline.top if self.outline else None
                elaborated = sources.Elaborated(self.source, self.main, self.libraries, top)
                netlist = core.netlist_of(modules.gather(elaborated), self.outline)
                return Answer(netlist, [str(notice.message) for notice in notices])
            except InputError as error:
                return Answer(error, [])

    def answer_on_a_deep_stack(self) -> Answer:
        gc.disable()  # it would search millions of gates again and again, and find nothing
        sys.setrecursionlimit(_DEPTH)
        threading.stack_size(_STACK)
        return ThreadPoolExecutor().submit(self.answer).result()
