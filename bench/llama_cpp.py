"""A circuit's GGUF file in real llama.cpp, from text to text, with its default sampling.

The right outputs are those of SOURCE.vectors, or without that file those of direct evaluation.
Exits with 1 if any differs. Times are those of the processor, with one thread.
"""

import argparse
import http.client
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from common import PAUSECOMP, duration, figure, process, table

import pausecomp
from pausecomp.sources.ports import bit_strings

HOST = "127.0.0.1"


def ask(port: int, path: str, request: dict[str, Any] | None = None) -> Any:
    with closing(http.client.HTTPConnection(HOST, port)) as connection:
        connection.request("POST" if request else "GET", path, request and json.dumps(request))
        return json.load(connection.getresponse())


@contextmanager
def serving(server: str, model: Path) -> Iterator[tuple[int, psutil.Process]]:
    """Yields the port and the process."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [server, "--model", model, "--host", HOST, "--port", port, "--threads", 1, "--parallel", 1]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            while child.poll() is None:
                with suppress(OSError):
                    if ask(port, "/health").get("status") == "ok":
                        break
                time.sleep(0.1)
            else:
                raise SystemExit(f"{server} could not serve {model}")
            yield port, psutil.Process(child.pid)
        finally:
            child.terminate()


def vectors(source: str, count: int) -> list[tuple[str, ...]]:
    if (path := Path(f"{source}.vectors")).exists():
        return [tuple(line.split()) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    inputs = np.random.default_rng(0).random((count, pausecomp.read(source).num_inputs)) < 0.5
    return list(zip(bit_strings(inputs), bit_strings(pausecomp.evaluate(source, inputs)), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="the program llama-server")
    parser.add_argument("source", nargs="?", default="array-multiplier:16")
    parser.add_argument("--count", type=int, default=32, help="random inputs, if the source has no vectors")
    given = parser.parse_args()
    inputs, expected = zip(*vectors(given.source, given.count), strict=True)
    with tempfile.TemporaryDirectory() as room:
        model, start = Path(room, "model.gguf"), time.process_time()
        done = pausecomp.export(given.source, model)
        exporting, size = time.process_time() - start, model.stat().st_size
        prompts = process([*PAUSECOMP, "prompt", model, *inputs])[2].splitlines()
        with serving(given.server, model) as (port, server):
            start = sum(server.cpu_times()[:2])
            replies = [ask(port, "/completion", {"prompt": prompt}) for prompt in prompts]
            running = sum(server.cpu_times()[:2]) - start
    right = sum(
        reply["stop_type"] == "eos" and "".join(re.findall(r"=([01])>", reply["content"])[-len(bits) :]) == bits
        for reply, bits in zip(replies, expected, strict=True)
    )
    tokens = sum(reply["tokens_predicted"] for reply in replies)
    row = {
        "source": Path(given.source).name,
        "steps": f"{tokens // len(replies) - 1:,}",
        "file": f"{figure(size / 1e6)} MB in {done.precision}",
        "export": duration(exporting),
        "right": f"{right} of {len(replies)}",
        "tokens a second": figure(tokens / running),
    }
    table("llama.cpp", list(row), [list(row.values())])
    return int(right < len(replies))


if __name__ == "__main__":
    sys.exit(main())
