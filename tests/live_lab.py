"""A real JupyterLab on loopback, in a real browser, which leaves the user's settings alone."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from tests.site_checks import PATIENCE, chromium

OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--expose-app-in-browser",
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.port=0",
    "--ServerApp.terminals_enabled=False",
    "--LanguageServerManager.autodetect=False",
    # These three would reach other hosts.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # draws cells that are out of sight
}
FOLDERS = (
    "JUPYTER_CONFIG_DIR",
    "JUPYTER_DATA_DIR",
    "JUPYTER_RUNTIME_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
    "IPYTHONDIR",
)
RUN_ALL = """async () => {
  const notebook = jupyterapp.shell.currentWidget;
  await notebook.sessionContext.ready;
  await notebook.sessionContext.session.kernel.info;
  await jupyterapp.commands.execute("notebook:run-all-cells");
}"""


@contextmanager
def live_notebook(cells, folder):
    """The browser's page, on a notebook of these cells that has just been run from top to end."""
    (folder / "work").mkdir()
    kernel = {"name": "here", "display_name": "Here", "language": "python"}
    notebook = new_notebook(cells=list(map(new_code_cell, cells)), metadata={"kernelspec": kernel})
    nbformat.write(notebook, folder / "work" / "live.ipynb")
    with _server(folder, kernel) as (address, token), chromium() as browser:
        page, elsewhere = browser.new_page(viewport={"width": 1100, "height": 900}), []
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=60_000)
        page.route(
            lambda url: not url.startswith(address),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        page.goto(f"{address}doc/tree/live.ipynb?token={token}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext")
        page.evaluate(RUN_ALL)
        assert page.locator("[data-mime-type*='stderr']").all_inner_texts() == []
        yield page
        assert elsewhere == []


@contextmanager
def _server(folder, kernel):
    own = {name: folder / name.lower() for name in FOLDERS}
    for name, values in SETTINGS.items():
        _write(own["JUPYTERLAB_SETTINGS_DIR"] / f"@jupyterlab/{name}.jupyterlab-settings", values)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    _write(own["JUPYTER_DATA_DIR"] / "kernels/here/kernel.json", kernel | {"argv": argv})
    token, log = secrets.token_hex(16), folder / "server.log"
    environment = {name: value for name, value in os.environ.items() if "JUPYTER" not in name}
    environment |= {name: str(path) for name, path in own.items()} | {"JUPYTER_TOKEN": token}
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *OPTIONS],
            cwd=folder / "work",
            env=environment,
            stdout=output,
            stderr=output,
        )
    try:
        while not (started := _announcement(own["JUPYTER_RUNTIME_DIR"])):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield started["url"], token
    finally:
        server.terminate()  # it stops its kernel first
        server.wait()


def _announcement(runtime):
    """What the server writes about itself once it listens. It writes the page after the JSON."""
    if any(runtime.glob("jpserver-*-open.html")):
        return json.loads(next(runtime.glob("jpserver-*.json")).read_text())
    return None


def _write(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))
