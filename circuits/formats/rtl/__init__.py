"""Verilog and SystemVerilog, beyond the plain netlists that `verilog` reads.

slang parses and elaborates the design (`sources`), and so settles every name, width and sign. What it means is written
here. `modules` walks the hierarchy, and `process` and `expressions` run each block on gates (`graph`, `words`), which
gives every net its drivers (`design`). `resolution` joins those up from the outputs back, `unknowns` decides whether an
x, a z or a latch can be seen, and `core` names what is left. Netlists of cells come here too, once `yosys` has written
them as Verilog.
"""

import os
import pickle
import re
import sys
import warnings
from collections.abc import Iterator

from circuits.formats import yosys
from circuits.formats.netlist import Netlist
from circuits.formats.recognition import extension_of, recognise
from circuits.formats.rtl.child import Answer, Job
from circuits.formats.rtl.library import Outline, Text
from circuits.formats.source import SourceFile
from pausecomp.basics import children, files
from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import current

__all__ = ["Outline", "read"]

_LIBERTY = re.compile(r"^\s*+library\s*+\(", re.MULTILINE)
_YOSYS_CELL = re.compile(r"\\\$\w++\s++[#\\\w]")  # an instance such as \$_AND_ g1
# Each thread of NumPy's would take its share of the limit on memory.
_CHILD = """
import os, pickle, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
with open("job", "rb") as job, open("answer", "wb") as answer:
    sys.path[:], folder = pickle.load(job)
    os.chdir(folder)
    pickle.dump(pickle.load(job).answer_on_a_deep_stack(), answer)
os._exit(0)
"""


def read(text: str, source: SourceFile, outline: Outline | None = None) -> Netlist:
    """With an `outline`, the text is what Yosys has made of a netlist."""
    main, libraries = Text(source.filename, text, is_converted=outline is not None), list(_libraries(source))
    if any(_YOSYS_CELL.search(one.text) for one in (main, *libraries)):
        libraries.append(Text(source.filename, yosys.own_cells(source), is_converted=True))
    result, notices = _in_child(Job(source, main, libraries, outline, current()))
    if isinstance(result, InputError):
        raise result
    for notice in dict.fromkeys(notices):
        warnings.warn(notice, Notice, stacklevel=5)
    vars(source.request).update(vars(result.source.request))
    result.source = source
    return result


def _libraries(source: SourceFile) -> Iterator[Text]:
    names = {os.path.realpath(name): name for name in source.request.options.library if not os.path.isdir(name)}
    names.pop(os.path.realpath(source.filename), None)
    for name in names.values():
        data = files.read_bytes(name)
        text, kind = decode(data, name), recognise(data, name) or "verilog"
        if _LIBERTY.search(text) or extension_of(name) == ".lib":
            kind = "liberty"
        if kind not in ("verilog", *yosys.READERS) or extension_of(name) == ".genlib":
            raise InputError(f"{name}: this is no library; give --library Liberty, Verilog, BLIF or Yosys's JSON")
        if kind == "verilog":
            yield Text(name, text)
        else:
            yield Text(name, yosys.as_verilog(text, SourceFile(name), kind), is_converted=True)


def _in_child(job: Job) -> Answer:
    filename, remedy = job.source.filename, "look for a loop without end or a huge width"
    with files.scratch_folder() as folder:
        surroundings = list(map(os.path.abspath, sys.path)), os.getcwd()
        (folder / "job").write_bytes(pickle.dumps(surroundings) + pickle.dumps(job))
        command = [sys.executable, "-P", "-c", _CHILD]
        status, said = children.run(command, folder, what=f"{filename}: reading the design", remedy=remedy)
        if status:
            cause = re.findall(r"(?m)^\w+Error\b", said)[-1:] or [f"status {status}"]
            raise job.source.error(0, f"reading the design failed ({cause[0]}); {remedy}, or report this as a bug")
        answer: Answer = pickle.loads((folder / "answer").read_bytes())
        return answer
