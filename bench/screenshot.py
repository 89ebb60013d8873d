"""Makes docs/images/explain.png from the page that `explain` writes. It needs playwright, and chromium on PATH."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

import pausecomp

ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / "docs" / "images" / "explain.png"
SOURCE, INPUT, LAYER, OUTPUT = ROOT / "data" / "multiplier2.blif", "a=3,b=2", 6, "p[1]"
WIDTH, MOST_BYTES = 1280, 300_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def main() -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("chromium is not on PATH")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": WIDTH, "height": 830}, device_scale_factor=1.5)
        page.set_content(pausecomp.explain(SOURCE, INPUT).html())
        page.wait_for_selector("body.ready")
        page.locator("#layer").fill(str(LAYER))
        page.get_by_role("button", name=f"output {OUTPUT}").click()
        page.mouse.move(0, 0)
        tokens = page.locator("#tokens").bounding_box()
        picture = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": tokens["y"] + tokens["height"]})
        browser.close()
    if len(picture) > MOST_BYTES:
        sys.exit(f"the picture has {len(picture):,} bytes, over {MOST_BYTES:,}; lower device_scale_factor")
    TARGET.write_bytes(picture)
    print(f"{TARGET.relative_to(ROOT)}: {len(picture):,} bytes")


if __name__ == "__main__":
    main()
