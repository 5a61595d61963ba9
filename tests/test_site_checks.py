"""Each check of a rendered site can fail: every page here has one fault, or none."""

import base64
import io

import pytest
from PIL import Image

from tests.site_checks import site_faults

pytestmark = pytest.mark.slow

PAGE = """<!doctype html><meta charset="utf-8">
<style>[data-theme=dark] {{ background: black; color: white }}
a {{ color: inherit }} .toggle-hidden {{ display: none }}</style>
<article>{}</article>"""
WIDE = '<p style="width:900px">wide</p>'


def inline(image):
    image.save(content := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


PLOT, EMPTY_PLOT = inline(Image.linear_gradient("L")), inline(Image.new("L", (9, 9), 255))
SOUND = (
    '<a href="#here" id="here" data-id="there">a</a><a href="https://book.invalid">b</a>'
    f'<div class="cell_output"><div><img src="{PLOT}" alt="A ramp."></div></div>'
    f'<div style="overflow-x:auto">{WIDE}</div><p>$5 or $6, and <code>$x$</code></p>'
)
FAULTY = {
    "file": ("broken link", '<a href="gone.html">a</a>'),
    "anchor": ("broken link", '<a href="sound.html#there">a</a>'),
    "outside": ("broken link", '<a href="../../unpublished.txt">a</a>'),
    "image": ("missing image", '<img src="data:image/png;base64,AAAA" alt="A plot.">'),
    "alt": ("no alt text", f'<img src="{PLOT}">'),
    "alt_is_a_name": ("no alt text", f'<img src="{PLOT}" alt="../_images/plot.png">'),
    "label": ("no alt text", '<div role="img"></div>'),
    "output": ("blank", '<div class="cell_output"><div> </div></div>'),
    "only_style": ("blank", '<div class="cell_output"><div><style>i {}</style></div></div>'),
    "plot": ("blank", f'<img src="{EMPTY_PLOT}" alt="A plot.">'),
    "formula": ("untypeset formula", '<span class="math">\\(x\\)</span>'),
    "dollars": ("untypeset formula", "<p>Layer $l$ is late.</p>"),
    "mark_up": ("broken mark-up", '<span class="problematic">*</span>'),
    "network": ("failed to load", '<script src="https://cdn.invalid/x.js"></script>'),
    "script": ("script error", "<script>missing()</script>"),
    "wide": ("overflow", WIDE),
    "wide_in_a_fold": ("overflow", f"<details>{WIDE}</details>"),
    "wide_in_a_dropdown": ("overflow", f'<div class="toggle-hidden">{WIDE}</div>'),
    "wide_in_the_dark": ("overflow", "<style>[data-theme=dark] p { width: 900px }</style><p>a</p>"),
    "clipped": ("cut off", f'<div style="overflow:hidden">{WIDE}</div>'),
    "dark_on_dark": ("faint text in dark", '<p style="color:#222">a</p>'),
    "light_on_light": ("faint text in light", '<p style="color:#eee">a</p>'),
}


def test_each_fault_is_found_on_its_page_and_nowhere_else(tmp_path):
    (tmp_path / "unpublished.txt").touch()
    (folder := tmp_path / "html" / "any").mkdir(parents=True)
    for name, (_, body) in (FAULTY | {"sound": ("", SOUND)}).items():
        (folder / f"{name}.html").write_text(PAGE.format(body), encoding="utf-8")
    found = site_faults(folder.parent)
    kinds = {page: {fault.split(":")[0] for fault in faults} for page, faults in found.items()}
    assert kinds == {f"any/{name}.html": {kind} for name, (kind, _) in FAULTY.items()}


def test_a_site_without_pages_does_not_pass(tmp_path):
    with pytest.raises(AssertionError, match="no pages"):
        site_faults(tmp_path)
