import os
import signal

import pytest
from hypothesis import HealthCheck, settings

# The suite already runs one process for each core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell starts a job in the background with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The outside corpus and TransformerLens are optional even in CI. A skip is expected if its reason holds one of these.
EXPECTED_SKIPS = ("../shared", "bench/corpus.py", "transformer_lens")


@pytest.fixture(scope="module")
def as_written():
    """Keeps a search from trying --optimize unasked, which takes seconds. test_optimizer.py covers that part."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pausecomp.compiler.search._optimized", lambda _: ())
        patch.setattr("pausecomp.compiler.budget.find_abc", lambda: None)
        yield


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail a test that skips for want of a tool")


def strictly(report, config):
    if config.getoption("--strict-skips") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(expected in reason for expected in EXPECTED_SKIPS):
            report.outcome, report.longrepr = "failed", f"an unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return strictly((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return strictly((yield), collector.config)
