"""`workbench lab` in a real browser: where it opens, its widgets, and what it saves."""

import json
import os
import secrets
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright
from programs import chromium

from workbench.lab import notebook_files

IDLE = "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
SAVE = "jupyterapp.shell.currentWidget.context.save()"
SECOND = "02-unigram-and-viterbi.ipynb"


@pytest.fixture
def lab_address(tmp_path):
    """A server of our own, on loopback, with no setting of the user's."""
    places = {f"JUPYTER_{n}_DIR": str(tmp_path / n) for n in ("CONFIG", "DATA", "RUNTIME")}
    token = secrets.token_hex(16)
    options = [
        *("--no-browser", "--allow-root", "--expose-app-in-browser", "--ip=127.0.0.1", "--port=0"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "workbench", "lab", "--run", "reference", "--", *options]
    environment = os.environ | places | {"JUPYTER_TOKEN": token}
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 60
            while "is running at" not in (tmp_path / "log").read_text():
                assert server.poll() is None, (tmp_path / "log").read_text()
                assert time.monotonic() < deadline
                time.sleep(0.1)
            (facts,) = (tmp_path / "RUNTIME").glob("jpserver-*.json")
            port = json.loads(facts.read_text())["port"]
            assert f"{port}/lab/tree/01-" in (tmp_path / "log").read_text()  # the link it prints
            yield f"http://127.0.0.1:{port}/{{}}?token={token}"
        finally:
            server.terminate()


@pytest.mark.needs("chromium")
def test_a_widget_redraws_its_chart(lab_address, tmp_path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()
        page.set_default_timeout(90_000)
        page.goto(lab_address.format(""))
        expect(page.get_by_role("heading", name="1. Your machine")).to_be_visible(timeout=90_000)
        page.wait_for_function(IDLE)
        page.evaluate(SAVE)
        assert notebook_files.copy_notebooks(tmp_path / "workbench-lab") == []  # it is not edited

        page.evaluate(f"void jupyterapp.commands.execute('docmanager:open', {{path: '{SECOND}'}})")
        expect(page.get_by_role("heading", name="2. Unigram and Viterbi")).to_be_visible()
        # Stored charts show before anything runs, although the notebook is not trusted.
        page.locator(".jp-Cell", has_text="lattice_explorer").locator("img").first.wait_for(
            state="attached"
        )
        page.wait_for_function(IDLE)
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        page.locator(".jp-Cell", has_text="lattice_explorer").scroll_into_view_if_needed()

        chart, text = page.locator("img.widget-image"), page.locator(".widget-text input").first
        expect(chart).to_be_visible(timeout=90_000)
        before = chart.screenshot()
        address = chart.get_attribute("src")
        text.fill("สวัสดี мир")
        text.press("Enter")
        expect(chart).not_to_have_attribute("src", address, timeout=30_000)
        assert chart.screenshot() != before

        page.evaluate(SAVE)  # tomorrow this has a picture and a hint, not "model not found"
        saved = (tmp_path / "workbench-lab" / SECOND).read_text(encoding="utf-8")
        assert "widget-view" not in saved
        assert "Controls last as long as their kernel" in saved

        text.fill("x" * 100)
        text.press("Enter")
        expect(page.get_by_text("A drawing holds 1 to 60 characters")).to_be_visible(timeout=30_000)
        expect(chart).to_be_hidden()
