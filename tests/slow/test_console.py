"""The console's Inspect view, its key dialog and the API's page, in Chromium."""

import json
import re
import subprocess
import tomllib

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import MARKUP, TABLET, Picture, entry, press, upload, watched_page
from linelens.frames.encode import encode
from linelens.tasks.catalogue import TASKS
from support import discs, serving, wait_for

THREE = discs([(50, 50), (120, 90), (175, 135)])


def opened(page, service, picture, name="frame.png", task="grains", method="watershed"):
    page.goto(str(service.base_url))
    entry(page, "task").select_option(task)
    entry(page, "method").select_option(method)
    page.locator("#file").set_input_files(picture if hasattr(picture, "stem") else upload(picture, name))
    expect(caption(page)).to_contain_text("found")
    return Picture(page, "#picture")


def caption(page):
    return page.locator("figcaption").first


def selected_id(page):
    return page.locator("#table [aria-selected=true] td").first


def copied(page, kind):
    press(page, f"Copy as {kind}")
    text = page.locator("dialog textarea").input_value()
    press(page, "Close")
    return text


def calibrate(page, picture):
    picture.drag("Calibrate", (20, 60), (120, 60))
    entry(page, "length").fill("25")
    page.keyboard.press("Enter")
    expect(page.locator("#table thead")).to_contain_text("length_mm")


def test_from_a_frame_to_a_calibrated_recipe_that_fails_a_bad_sample(page, service):
    picture = opened(page, service, THREE, f"{MARKUP}.png")
    expect(caption(page)).to_contain_text(f"{MARKUP}.png")
    page.mouse.click(*picture.at(120, 90))
    expect(selected_id(page)).to_have_text("2")
    page.locator("#table").press("ArrowDown")
    expect(selected_id(page)).to_have_text("3")
    picture.drag("Region", (150, 115), (10, 25))
    expect(caption(page)).to_contain_text("2 found")
    calibrate(page, picture)
    text = copied(page, "recipe")
    assert tomllib.loads(text)["calibration"] == {"mm_per_px": pytest.approx(0.25, rel=0.01), "frame_size": [200, 160]}
    (service.folder / "recipes/copied.toml").write_text(text)
    frames = (discs([(50, 50), (120, 90)]), discs([(50, 50), (175, 135)]))
    assert [service.post("/inspect/copied", content=encode(each)).json()["verdict"] for each in frames] == [
        "pass",
        "fail",
    ]


def test_polygons_exclusions_and_planes_are_drawn(page, service):
    picture = opened(page, service, THREE)
    press(page, "Polygon")
    for corner in ((5, 25), (195, 25), (195, 70), (110, 155), (5, 155)):
        page.mouse.click(*picture.at(*corner))
    press(page, "Finish")
    expect(caption(page)).to_contain_text("2 found")
    picture.drag("Exclude", (25, 28), (75, 75))
    expect(caption(page)).to_contain_text("1 found")
    entry(page, "lens").fill("200,160,100,80,0.001,0")
    press(page, "Plane")
    for corner in ((20, 40), (120, 40), (120, 120), (20, 120)):
        page.mouse.click(*picture.at(*corner))
    entry(page, "width").fill("50")
    entry(page, "height").fill("40")
    press(page, "Calibrate")
    expect(caption(page)).to_contain_text(re.compile(r"0\.(5|49)\d* mm a pixel"))
    expect(entry(page, "lens")).to_have_value(re.compile(r"0\.001"))


def test_a_calibration_reaches_the_next_frame_only_when_asked(page, service):
    calibrate(page, opened(page, service, THREE))
    page.locator("#file").set_input_files(upload(discs([(50, 50)])))
    expect(caption(page)).to_contain_text("1 found")
    expect(caption(page)).to_contain_text("in pixels")
    expect(page.locator("#table thead")).not_to_contain_text("length_mm")
    page.locator("#set-aside button").click()
    expect(caption(page)).to_contain_text("mm a pixel")


def test_each_tasks_copies_run(page, service):
    page.goto(str(service.base_url))
    press(page, "Use a sample")
    for name, task in TASKS.items():
        entry(page, "task").select_option(name)
        expect(caption(page)).to_contain_text(f"{name}.png")
        expect(caption(page)).to_contain_text("found")
        reply = json.loads(subprocess.check_output(copied(page, "curl"), shell=True))
        expect(caption(page)).to_contain_text(f"{reply['method']}: {reply['count']} found")
        if task.recipes_need_model:
            press(page, "Copy as recipe")
            expect(page.get_by_role("alert")).to_contain_text("needs a taught model")
            continue
        (service.folder / f"recipes/copy-{name}.toml").write_text(copied(page, "recipe"))
        judged = service.post(f"/inspect/copy-{name}", content=service.get(f"/samples/{name}").content).json()
        assert (judged["count"], judged["verdict"]) == (reply["count"], "fail" if task.may_find_nothing else "pass")


def test_the_last_chosen_file_wins_and_is_read_once(page, service, tmp_path):
    path = tmp_path / "it's.png"
    path.write_bytes(encode(THREE))
    opened(page, service, path)
    assert json.loads(subprocess.check_output(copied(page, "curl"), shell=True, cwd=tmp_path))["count"] == 3
    path.write_bytes(encode(discs([(50, 50), (120, 90)])))
    entry(page, "mm_per_px").press_sequentially("0.5")
    with page.expect_download() as download:
        press(page, "CSV")
    rows = download.value.path().read_text().splitlines()
    assert ("length_mm" in rows[0], len(rows)) == (True, 4)
    page.locator("#file").set_input_files(path)
    expect(caption(page)).to_contain_text("2 found")

    held = []
    page.route("**/preview", held.append, times=1)
    with page.expect_request("**/preview"):
        page.locator("#file").set_input_files(upload(THREE, "slow.png"))
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/preview")):
        page.locator("#file").set_input_files(upload(discs([(50, 50)]), "quick.png"))
    expect(caption(page)).to_contain_text("1 found")

    page.locator("#file").set_input_files(upload(b"%PDF-1.7 and so on", "notes.pdf"))
    expect(page.get_by_role("alert")).to_contain_text("notes.pdf cannot be opened. It is no JPEG")
    expect(page.locator("main")).not_to_contain_text("pixel_format")
    expect(page.locator("main")).not_to_contain_text("Working")
    assert not Picture(page, "#picture").pixels().any()


def test_two_methods_lie_level_and_both_have_figures(page, service):
    opened(page, service, THREE, f"{'a-long-name-' * 15}.png")
    entry(page, "compare").select_option("concave")
    expect(page.locator(".summary thead th")).to_have_text(["watershed", "concave"])
    left, right = (page.locator(name).bounding_box() for name in ("#picture", "#other-picture"))
    assert (left["y"], left["height"]) == (right["y"], right["height"])
    page.mouse.click(*Picture(page, "#other-picture").at(120, 90))
    expect(page.locator(".tabs [aria-pressed=true]")).to_have_text("concave")
    expect(selected_id(page)).to_have_text("2")


def test_a_tablet_zooms_by_touch_and_keeps_picture_table_and_errors_in_sight(browser, service, tmp_path):
    with watched_page(browser, tmp_path, viewport=TABLET, has_touch=True, is_mobile=True) as page:
        picture = opened(page, service, discs([(100, 80)]))
        page.get_by_label("Show result").uncheck()
        touches, (x, y) = page.context.new_cdp_session(page), picture.at(100, 80)

        def swipe(*steps):
            for kind, points in zip(("Start", *["Move"] * (len(steps) - 1), "End"), (*steps, []), strict=True):
                fingers = [{"x": x + across, "y": y, "id": number} for number, across in enumerate(points)]
                touches.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

        def disc_width():
            return (picture.pixels()[..., 0] > 128).any(axis=0).sum()

        fitted = wait_for(disc_width)
        swipe((-40, 40), (-70, 70), (-100, 100))
        wait_for(lambda: disc_width() == pytest.approx(2.5 * fitted, rel=0.05))
        press(page, "Fit")
        wait_for(lambda: disc_width() == pytest.approx(fitted, abs=4))

        press(page, "Calibrate")
        swipe((-50,), (0,), (50,))
        expect(entry(page, "length")).to_be_visible()
        press(page, "Cancel")
        expect(page.locator("dialog")).to_have_count(0)
        expect(entry(page, "mm_per_px")).to_have_value("")

        for part in (picture.canvas, page.locator("#table")):
            expect(part).to_be_in_viewport(ratio=0.99)
        entry(page, "roi").fill("1,2,3")
        expect(page.get_by_role("alert")).to_contain_text("x0,y0,x1,y1")
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=0.99)


def test_five_thousand_components_make_few_rows_and_sort(page, service):
    opened(
        page,
        service,
        np.tile(discs([(12, 12)], radius=8, shape=(24, 24)), (50, 100)),
        task="regions",
        method="threshold",
    )
    expect(caption(page)).to_contain_text("5000 found")
    for _ in range(2):
        page.locator("#table th button").first.click()
    expect(page.locator("#table tbody td").first).to_have_text("5000")
    page.locator("#table").evaluate("(table) => (table.scrollTop = 1e9)")
    expect(page.locator("#table tbody tr[aria-selected]").last.locator("td").first).to_have_text("1")
    assert page.locator("#table tbody tr").count() < 40


def test_the_page_survives_escape_a_wrong_key_and_a_key_during_an_outage(page, tmp_path):
    def enter(key):
        entry(page, "key").fill(key)
        page.keyboard.press("Enter")

    with serving(tmp_path, environment={"LINELENS_API_KEY": "right"}, until="/healthz") as service:
        page.goto(str(service.base_url))
        expect(page.locator("dialog")).to_contain_text("Enter the key")
        page.keyboard.press("Escape")
        press(page, "Enter the key")
        enter("wrong")
        expect(page.locator("dialog")).to_contain_text("That key is wrong")
        page.context.set_offline(True)
        enter("right")
        expect(page.locator("#link")).to_contain_text("does not answer")
        page.context.set_offline(False)
        expect(entry(page, "task")).to_have_value("pv")


def test_the_api_page_renders_offline_and_offers_a_large_reply_as_a_file(page, service):
    page.goto(str(service.base_url.join("/docs")))
    page.get_by_text(TASKS["superpixels"].description).click()
    press(page, "Try it out")
    page.locator("[data-param-name=segments] input").fill("5000")
    page.locator(".opblock-body input[type=file]").set_input_files(upload(service.get("/samples/grains").content))
    press(page, "Execute")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download file").click()
    assert json.loads(download.value.path().read_text())["count"] > 4000
