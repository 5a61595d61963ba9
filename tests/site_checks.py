"""Open a rendered book in a real browser, with no network, and list what a reader would trip on."""

import re
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import sync_playwright

PHONE = {"width": 375, "height": 700}
PATIENCE = 300_000  # milliseconds; a busy machine is no fault of the page

OPEN_EVERYTHING = """async () => {
  if (window.MathJax?.startup?.promise) await MathJax.startup.promise;
  await document.fonts.ready;
  // MathJax's unseen copy of a formula, for screen readers, is meant to be clipped.
  const style = "* { transition: none !important } mjx-assistive-mml { display: none !important }";
  document.head.insertAdjacentHTML("beforeend", `<style>${style}</style>`);
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  for (const fold of document.querySelectorAll(".toggle-hidden")) {
    fold.classList.remove("toggle-hidden");
  }
}"""

FAULTS_IN_THEME = r"""theme => {
  const page = document.documentElement;
  page.dataset.theme = theme;
  const all = selector => [...document.querySelectorAll(selector)];
  const faults = [];
  const note = (kind, element) => faults.push(`${kind}: ${element.outerHTML.slice(0, 150)}`);

  const isOneColour = image => {
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const { data } = canvas.getImageData(0, 0, image.naturalWidth, image.naturalHeight);
    return new Uint32Array(data.buffer).every((pixel, _, pixels) => pixel === pixels[0]);
  };
  for (const image of all("img")) {
    if (!image.naturalWidth) note("missing image", image);
    else if (image.src.startsWith("data:") && isOneColour(image)) note("blank", image);
  }
  for (const image of all("article img, article [role=img]")) {
    // For want of alt text, Sphinx gives the file's name.
    const alt = image.alt ?? image.ariaLabel ?? "";
    if (/^\s*$|^\S+\.(png|jpe?g|svg|gif)$/.test(alt)) note("no alt text", image);
  }
  for (const output of all(".cell_output, .cell_output > *, .pasted-text")) {
    if (!output.innerText.trim() && !output.querySelector("img, svg")) note("blank", output);
  }
  for (const formula of all(".math")) {
    const broken = formula.querySelector("mjx-merror, mjx-mtext[style*='red']");
    if (broken || !formula.querySelector("mjx-container")) note("untypeset formula", formula);
  }
  all(".problematic, .system-message").forEach(element => note("broken mark-up", element));

  // A canvas reads any CSS colour, and lays a translucent one over what is behind it.
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = new Map();
  const luminance = colours => {
    if (!known.has(`${colours}`)) {
      for (paint.fillStyle of ["white", ...colours]) paint.fillRect(0, 0, 1, 1);
      const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map(
        level => ((level / 255 + 0.055) / 1.055) ** 2.4);
      known.set(`${colours}`, 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05);
    }
    return known.get(`${colours}`);
  };
  const behind = element => element
    ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  for (const element of all("article :not(mjx-container *, style, script)")) {
    if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) continue;
    const style = getComputedStyle(element);
    const clips = /hidden|clip/.test(style.overflowX) && element.clientWidth > 1;
    if (clips && element.scrollWidth > element.clientWidth + 1) note("cut off", element);
    const text = [...element.childNodes].map(node => node.nodeType === 3 ? node.data : "").join("");
    if (!text.trim()) continue;
    const ground = behind(element);
    const ratio = luminance([...ground, style.color]) / luminance(ground);
    if (Math.max(ratio, 1 / ratio) < 3) note(`faint text in ${theme}`, element);
    const isProse = !element.closest("pre, code, .math, .cell_output, .pasted-text, .sig");
    if (isProse && /\$\$|\$[^\s\d$][^$]*\$|\\[a-zA-Z]{3}/.test(text)) {
      note("untypeset formula", element);
    }
  }
  const wide = [page, ...all("article, .bd-article-container")];
  if (wide.some(element => element.scrollWidth > element.clientWidth + 1)) faults.push("overflow");
  return faults;
}"""


@contextmanager
def chromium():
    executable = shutil.which("chromium")
    assert executable, "The browser tests need chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


@contextmanager
def offline_phone():
    """A browser page of a phone's size, which cannot reach any host."""
    with chromium() as browser:
        context = browser.new_context(viewport=PHONE, offline=True)
        context.set_default_timeout(PATIENCE)
        context.route(re.compile("^https?:"), lambda route: route.abort())
        yield context.new_page()


def site_faults(site):
    """The faults, in the light theme or the dark, of each page of the site that has any."""
    site = site.resolve()
    # The top index only redirects, and the folders that start with "_" hold no pages.
    names = sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))
    names = [name for name in names if name != "index.html" and not name.startswith("_")]
    assert names, f"{site} has no pages."
    found, events, ids = {}, [], cache(_ids)
    with offline_phone() as page:
        page.on("requestfailed", lambda request: events.append(f"failed to load: {request.url}"))
        page.on("pageerror", lambda error: events.append(f"script error: {error}"))
        for name in names:
            page.goto((site / name).as_uri())
            page.evaluate(OPEN_EVERYTHING)
            faults = [*page.evaluate(FAULTS_IN_THEME, "light")]
            faults += page.evaluate(FAULTS_IN_THEME, "dark")
            links = page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
            faults += [f"broken link: {link}" for link in links if _is_broken(link, site, ids)]
            if faults + events:
                found[name] = list(dict.fromkeys(faults + events))
            events.clear()
    return found


def _is_broken(link, site, ids):
    parts = urlsplit(link)
    if parts.scheme != "file":
        return False
    target = Path(unquote(parts.path))
    if not (target.is_relative_to(site) and target.is_file()):  # only the site gets published
        return True
    return bool(parts.fragment) and unquote(parts.fragment) not in ids(target)


def _ids(path):
    return set(re.findall(r'<[^<>]*\sid="([^"]+)"', path.read_text(encoding="utf-8")))
