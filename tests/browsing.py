"""What the console's tests share: Chromium, and ways to point at a frame and to read the screen."""

import shutil
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect, sync_playwright

from linelens.frames.encode import encode

MARKUP = "<img src=x onerror=alert(1)>"
LAPTOP, TABLET = {"width": 1366, "height": 768}, {"width": 820, "height": 1180}
PATIENCE_MS = 180_000


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # The headless shell is the same engine, and opens a page several times as fast.
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking", "--disable-gpu"]
        )


@contextmanager
def watched_page(browser, folder, **options):
    """A script's error, or a request to another host, fails the test. Its last screen is kept in `folder`."""
    with browser.new_context(**{"viewport": LAPTOP, "locale": "en-GB"} | options) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda each: "127.0.0.1" in each.url or each.url.startswith("data:") or faults.append(each.url)
        )
        yield page
        page.screenshot(path=folder / "last.png")
        assert faults == []


def upload(picture, name="frame.png"):
    return {"name": name, "mimeType": "image/png", "buffer": picture if isinstance(picture, bytes) else encode(picture)}


def press(page, name):
    """A button of the dialog, if one is open."""
    within = page.locator("dialog") if page.locator("dialog").count() else page
    within.get_by_role("button", name=name, exact=True).click()


def entry(page, name):
    return page.locator(f"[name={name}]")


class Picture:
    """A viewer that shows the whole of a frame of this size."""

    def __init__(self, page, selector, size=(200, 160)):
        self.page, self.canvas, self.size = page, page.locator(selector), size

    def at(self, x, y):
        box, (width, height) = self.canvas.bounding_box(), self.size
        scale = min(box["width"] / width, box["height"] / height)
        return (
            box["x"] + box["width"] / 2 + (x - width / 2) * scale,
            box["y"] + box["height"] / 2 + (y - height / 2) * scale,
        )

    def drag(self, tool, start, end):
        press(self.page, tool)
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=3)
        self.page.mouse.up()

    def pixels(self):
        """The canvas as RGB, black where nothing is drawn."""
        data = self.canvas.evaluate(
            """async (viewer) => {
              await new Promise(requestAnimationFrame);
              const blob = await new Promise((done) => viewer.shadowRoot.firstChild.toBlob(done));
              return (await blob.bytes()).join(",");
            }"""
        )
        return cv2.imdecode(np.array(data.split(","), np.uint8), cv2.IMREAD_COLOR_RGB)

    def in_frame(self):
        """The canvas brought back to the frame's own pixels."""
        pixels, box = self.pixels(), self.canvas.bounding_box()
        (left, top), (right, bottom) = (
            (round(x - box["x"]), round(y - box["y"])) for x, y in (self.at(0, 0), self.at(*self.size))
        )
        return cv2.resize(pixels[top:bottom, left:right], self.size, interpolation=cv2.INTER_AREA)
