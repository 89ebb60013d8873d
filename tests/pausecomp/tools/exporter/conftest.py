import pytest


@pytest.fixture(scope="module", autouse=True)
def short_self_checks():
    """These tests run each export themselves, so its own check may take fewer inputs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pausecomp.tools.exporter.trial.WORK", 10**6)
        yield
