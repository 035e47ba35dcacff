"""Settings and fixtures for every test."""

import os

# Before NumPy or torch loads: threads only slow down work this small.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from echonlos.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep features out of the user's cache, and the user's out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ECHONLOS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_scene():
    """The default room with a rig, recording and camera small enough to render at once."""
    from echonlos import Scene

    return Scene().replace(
        rig={"stops": 2, "speaker_count": 2, "microphone_count": 2},
        signal={"sample_rate": 16_000, "recording": 0.08, "duration": 0.01},
        camera={"pixels": 32},
    )


@pytest.fixture(scope="session")
def cli():
    """Run `echonlos-sim` in this process and return click's result. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run
