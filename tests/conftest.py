import os

import pytest
from hypothesis import HealthCheck, settings

from pinbridge.client.attach import ask_running_hub

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets its own Pinbridge home, and none of the developer's settings."""
    for name in list(os.environ):
        if name.startswith(("PINBRIDGE_", "MCPU_", "SERIAL_")) or name == "DEVICES":
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PINBRIDGE_HOME", str(folder))
    yield folder
    if (folder / "run" / "hub.json").exists():
        monkeypatch.setenv("PINBRIDGE_HOME", str(folder))
        ask_running_hub("shutdown")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("A skipped test is a failure in CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
