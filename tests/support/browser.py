"""The review page in Chromium: keys, addresses, and what WCAG AA measures."""

import re

from playwright.sync_api import expect

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
PHONE = {"width": 320, "height": 640}
_REFUSAL = re.compile("status of 40[39]|ERR_CONNECTION_REFUSED")
expect.set_options(timeout=30_000)

_FAINT_TEXT = """() => {
  const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1); }
    const [red, green, blue] = [...pixel.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255).map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.querySelectorAll("body *")].flatMap((element) => {
    if (!element.checkVisibility() || !(hasText(element) || element.placeholder)) return [];
    const styles = [];
    for (let outer = element; outer; outer = outer.parentElement) styles.unshift(getComputedStyle(outer));
    const behind = styles.map((style) => style.backgroundColor);
    const opacity = styles.reduce((product, style) => product * style.opacity, 1);
    const ink = getComputedStyle(element, element.placeholder ? "::placeholder" : null).color;
    const both = [luminance(behind), luminance([...behind, `rgb(from ${ink} r g b / ${opacity})`])];
    const ratio = (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05);
    return ratio < 4.5 ? [`${ratio.toFixed(1)}:1 ${element.outerHTML.slice(0, 80)}`] : [];
  });
}"""
_SMALL_TARGETS = """(least) => [...document.querySelectorAll("a, button, summary, textarea, label, input")]
  .filter((target) => target.checkVisibility() && !target.matches("label input, article a"))
  .filter((target) => ["width", "height"].some((side) => target.getBoundingClientRect()[side] < least - 0.5))
  .map((target) => target.outerHTML.slice(0, 120))"""


def watch(page, origin, faults):
    """Add to `faults` each script error, each dialog and each request to another origin."""
    page.on(
        "console", lambda said: said.type == "error" and not _REFUSAL.search(said.text) and faults.append(said.text)
    )
    page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message))


def press(page, key, then):
    """`then` is some text of the page that the key leads to."""
    page.wait_for_load_state()
    page.keyboard.press(key)
    expect(page.locator("main")).to_contain_text(then)
    page.wait_for_load_state()


def click(page, button):
    """Press a button, and return what the page says that came of it: "status" or "alert"."""
    page.wait_for_load_state()
    page.locator("main").evaluate("main => main.id = 'before'")
    button.click()
    outcome = page.locator("main:not(#before) > :is([role=status], [role=alert])")
    role = outcome.get_attribute("role")
    page.wait_for_load_state()
    return role


def follow(link):
    """The page asks the server before it leaves, so a click is over before the next page has come."""
    with link.page.expect_navigation():
        link.click()


def button(within, name):
    return within.get_by_role("button", name=name)


def part(page, name):
    return page.locator("section", has=page.locator(".name", has_text=name))


def visit(page, path):
    origin, token = re.match(r"(http://[^/]+).*(token=[\w-]+)", page.url).groups()
    page.goto(f"{origin}{path}{'&' if '?' in path else '?'}{token}")
    return page


def fates(world, its_id):
    return "".join(item["state"][0] for item in world.proposal(its_id)["items"])


def barriers(page, least_target):
    """Return text under 4.5:1, targets under `least_target` pixels, and a width that needs scrolling."""
    width = page.evaluate("document.documentElement.scrollWidth")
    too_wide = [f"{width} px wide"] * (width > page.viewport_size["width"])
    return [*page.evaluate(_FAINT_TEXT), *page.evaluate(_SMALL_TARGETS, least_target), *too_wide]
