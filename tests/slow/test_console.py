"""The console in Chromium. Screenshots go to the test's temporary folder."""

import shutil
import tomllib

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from linelens.frames.encode import encode
from support import discs, serving

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(tmp_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: "127.0.0.1" in request.url or request.url.startswith("data:") or faults.append(request.url),
        )
        expect.set_options(timeout=30_000)
        yield page
        page.screenshot(path=tmp_path / "last.png")
        assert faults == []


def opened(page, server, picture, name="frame.png"):
    page.goto(str(server.base_url))
    page.locator("#task").select_option("grains")
    page.locator("#file").set_input_files({"name": name, "mimeType": "image/png", "buffer": encode(picture)})
    expect(page.locator("#caption")).to_contain_text("found")


def at(page, x, y):
    """The screen position of a point of a fitted 200×160 frame."""
    box = page.locator("#picture").bounding_box()
    scale = min(box["width"] / 200, box["height"] / 160)
    return box["x"] + box["width"] / 2 + (x - 100) * scale, box["y"] + box["height"] / 2 + (y - 80) * scale


def drag(page, tool, start, end):
    page.get_by_role("button", name=tool, exact=True).first.click()
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=4)
    page.mouse.up()


def test_from_a_frame_to_a_calibrated_recipe_that_fails_a_bad_sample(page, server):
    opened(page, server, discs([(50, 50), (120, 90), (175, 135)]), f"{MARKUP}.png")
    expect(page.locator("#caption")).to_contain_text(f"{MARKUP}.png · unet: 3 found")
    page.mouse.click(*at(page, 120, 90))
    expect(page.locator("#table [aria-selected=true] td").first).to_have_text("2")
    page.locator("#table").press("ArrowDown")
    expect(page.locator("#table [aria-selected=true] td").first).to_have_text("3")
    drag(page, "Region", (10, 10), (150, 115))
    expect(page.locator("#caption")).to_contain_text("2 found")
    drag(page, "Calibrate", (20, 20), (120, 20))
    page.locator("#length").fill("25")
    page.keyboard.press("Enter")
    expect(page.locator("#table thead")).to_contain_text("length_mm")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert "length_mm" in download.value.path().read_text()
    page.get_by_role("button", name="Copy as recipe").click()
    expect(page.locator("#text")).to_be_visible()
    text = page.locator("#text").input_value()
    assert tomllib.loads(text)["calibration"] == {
        "mm_per_px": pytest.approx(0.25, rel=0.01),
        "frame_size": [200, 160],
    }
    (server.folder / "recipes/copied.toml").write_text(text)
    frames = (discs([(50, 50), (120, 90)]), discs([(50, 50)]))
    assert [
        server.post("/inspect/copied", content=encode(each), params={"frame_id": MARKUP}).json()["verdict"]
        for each in frames
    ] == ["pass", "fail"]
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Line").click()
    page.locator("#line-results tbody tr", has_text="count is 1, under 2").click()
    expect(page.locator("#line-caption")).to_have_text(f"{MARKUP}: fail")
    expect(page.locator("#line-yield")).to_contain_text("Yield 50.0%")


def test_a_sample_by_two_methods_and_an_error_in_plain_words(page, server):
    page.goto(str(server.base_url))
    page.locator("#task").select_option("grains")
    page.locator("#compare").select_option("hybrid")
    page.get_by_role("button", name="Use a generated sample").click()
    expect(page.locator("#other-caption")).to_contain_text("hybrid")
    page.locator("[name=roi]").fill("1,2,3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("x0,y0,x1,y1")
    page.locator("[name=roi]").fill("")
    page.keyboard.press("Enter")
    expect(page.locator("#caption")).to_contain_text("found")


def test_five_thousand_components_make_few_rows_and_sort(page, server):
    opened(page, server, np.tile(discs([(12, 12)], radius=8, shape=(24, 24)), (50, 100)))
    expect(page.locator("#caption")).to_contain_text("5000 found")
    for _ in range(2):
        page.get_by_role("button", name="id", exact=False).and_(page.locator("th:first-child button")).click()
    expect(page.locator("#table tbody td").first).to_have_text("5000")
    assert page.locator("#table tbody tr").count() < 40


def test_it_asks_for_the_key(page, tmp_path):
    with serving(tmp_path, environment={"LINELENS_API_KEY": "right"}, until="/healthz") as server:
        page.goto(str(server.base_url))
        for key, prompt in (("wrong", "The service's key"), ("right", "That key is wrong")):
            expect(page.locator("#key-prompt")).to_contain_text(prompt)
            page.locator("#key").fill(key)
            page.keyboard.press("Enter")
        expect(page.locator("#task")).to_have_value("pv")


def test_the_api_page_renders_offline(page, server):
    page.goto(str(server.base_url.join("/docs")))
    expect(page.get_by_text("Find and measure cracks")).to_be_visible()
