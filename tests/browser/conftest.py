"""A browser, and runs of the command for it to look at."""

import os
import re
import shutil
import subprocess

import pytest

from viewing import DEADLINE_SECONDS, ROOT, View, eventually

COMMAND = ROOT / os.environ.get("CUFLOW_COMMAND", "target/debug/cuflow")


@pytest.fixture(scope="session")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


class Run:
    def __init__(self, folder, name, port, environment):
        log = folder / "stderr.txt"
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                [COMMAND, "run", name, "--device", "cpu", f"--ui=127.0.0.1:{port}"],
                cwd=folder,
                # Nobody reads it, so a sink that writes there stalls.
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=os.environ | environment,
            )
        self.log = log

    @property
    def url(self):
        def printed():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"view: (\S+)\n", self.log.read_text())

        return eventually(printed)[1]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture
def start(browser, tmp_path_factory):
    runs = []

    def start(flowgraph, name="graph.toml", port=0, **environment):
        folder = tmp_path_factory.mktemp("run")
        (folder / name).write_text(flowgraph)
        runs.append(Run(folder, name, port, environment))
        return runs[-1]

    yield start
    for run in runs:
        run.kill()


@pytest.fixture
def look(browser):
    """Opens an address. Whatever the test, the page must log no error and ask no other host."""
    views = []

    def look(url, width=1300, height=900, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(DEADLINE_SECONDS * 1000)
        views.append(View(page, url))
        return views[-1]

    yield look
    for view in views:
        view.page.close()
    for view in views:
        assert view.errors() == []
        assert [url for url in view.requests if not url.startswith(view.origin + "/")] == []
