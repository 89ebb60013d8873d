"""Run the command line in this process."""

import contextlib
import io
import shlex
import sys
from typing import NamedTuple
from unittest import mock

from pausecomp.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


def pausecomp(command, *more, stdin=b""):
    """`command` is split as a shell would; `more` are further arguments, such as paths."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
    ):
        status = main([*shlex.split(command), *map(str, more)])
    return Result(status, out.getvalue(), err.getvalue())
