"""The report in a real browser, on a phone and a laptop, light and dark."""

import base64
import io
import re

import numpy as np
import pytest
from drawn import hostile
from PIL import Image
from playwright.sync_api import sync_playwright
from programs import chromium

from workbench.lab import runs
from workbench.report import html, summary

pytestmark = pytest.mark.needs("chromium")

OFF_THE_EDGE = """selector => [...document.querySelectorAll(selector)]
    .filter(each => each.getBoundingClientRect().right > innerWidth)
    .map(each => each.textContent)"""


@pytest.fixture(scope="module")
def run():
    whole = hostile("unigram")
    return runs.narrowed(whole, [*whole.subjects()[:5], whole.subjects()[-1]])


@pytest.fixture(scope="module")
def opened(run):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()
        yield page, html.as_html(run)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_reads_well(run, opened, width, scheme):
    page, text = opened
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.set_content(text)
    first = page.locator(".finding").first
    assert first.inner_text() == summary.findings(run)[0] and first.bounding_box()["y"] < 300
    assert page.evaluate("document.documentElement.scrollHeight") < 5000
    assert not page.locator("#table-claims").is_visible()

    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#table-claims td.good").count()
    assert page.evaluate(OFF_THE_EDGE, "main td, #table-claims td, img") == []

    images = page.evaluate("[...document.images].map(each => [each.currentSrc, each.width])")
    assert len(images) >= 10
    for address, pixels in images:
        svg = base64.b64decode(address.partition(",")[2]).decode()
        points = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        least = min(map(float, re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", svg)))
        assert least * pixels / points >= 10.5

    for part in (first, page.locator("#chart-ladder img")):
        grey = np.asarray(Image.open(io.BytesIO(part.screenshot())).convert("L"))
        assert (np.median(grey) < 40) if scheme == "dark" else (np.median(grey) > 240)
        assert int(grey.max()) - int(grey.min()) > 180
