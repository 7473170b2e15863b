"""Fit a shipped translation lane to a language: its prompt, its output and its gate."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.checks.translation import scripts
from harness.errors import HarnessError
from harness.formats import locales, strict_yaml
from harness.formats.locales import HumanLanguage
from harness.setup.fitting import with_key
from harness.setup.init import BUNDLED, GateCopy, offered_lanes

_SHIPPED = HumanLanguage("zh-CN", "Simplified Chinese", "中文")
_NO_HIDDEN_FOLDERS = "!**/.*/**"
_USUAL_ITEMS = 20


class Translating(NamedTuple):
    lane: str
    text: str
    gate: GateCopy
    advice: list[str]


def language_gate(lane: str) -> str | None:
    """Return the gate that holds a shipped lane to a language, if it has one."""
    gates = strict_yaml.parse(offered_lanes()[lane].read_text()).value.get("gates", ())
    return next((gate for gate in gates if _keys(BUNDLED / f"gates/{gate}.yaml").get("language")), None)


def target_language(word: str) -> HumanLanguage:
    language = locales.named(word)
    if scripts.used_by(language.tag).isdisjoint(scripts.counts(language.own_name)):
        raise HarnessError(f"The gate does not know the script of {language.english_name}, so nothing could pass it.")
    return language


async def fit(root: Path, lane: str, gate: str, chosen: HumanLanguage | None, repos: Sequence[Path]) -> Translating:
    """Return the lane and its gate. Where the workspace has either for another language, the name gains the tag."""
    language = chosen or _SHIPPED
    suffix = f"-{language.tag.lower()}"
    text = offered_lanes()[lane].read_text()
    text = text.replace(_SHIPPED.english_name, language.english_name)
    text = text.replace(_SHIPPED.tag, language.tag)
    text, advice = await _for_a_site(text, repos, language.tag)
    name_of_gate = gate
    if (present := _keys(root / f"gates/{gate}.yaml")) and present.get("language") != language.tag:
        name_of_gate += suffix
        text = re.sub(rf"(?m)^(gates: .*)\b{gate}\b", rf"\g<1>{name_of_gate}", text)
        lane += suffix if chosen and list(root.glob(f"lanes/{lane}.y*ml")) else ""
    # To YAML 1.1, Norwegian's tag is false.
    gate_text = (BUNDLED / f"gates/{gate}.yaml").read_text().replace(_SHIPPED.tag, f'"{language.tag}"')
    return Translating(lane, text, GateCopy(name_of_gate, gate, gate_text), advice)


async def _for_a_site(lane: str, repos: Sequence[Path], tag: str) -> tuple[str, list[str]]:
    """Return the lane with the inputs and output that the repos' site needs, and what is left for the person to do."""
    keys = strict_yaml.parse(lane).value
    if keys["format"] != "markdown":
        return lane, []
    from harness.setup.site_layout import layout_of  # Imported late: it loads the Markdown parser.

    found = [await layout_of(repo, tag) for repo in repos]
    if not (layouts := [layout for layout in found if layout]):
        return lane, []
    if len(layouts) < len(found) or len({(*one.inputs, one.output) for one in layouts}) > 1:
        return lane, ["The repos are laid out differently. For a site to build its translation, give it its own lane."]
    lane = with_key(lane, "inputs", [*layouts[0].inputs, _NO_HIDDEN_FOLDERS])
    lane = re.sub(r"(?m)^output: .*", lambda _: f"output: {json.dumps(layouts[0].output, ensure_ascii=False)}", lane)
    if (items := max(one.least_items for one in layouts)) > _USUAL_ITEMS:
        lane = with_key(lane, "budget", {**keys["budget"], "items": items})
    return lane, [line for one in layouts for line in one.advice]


def _keys(path: Path) -> dict[str, object]:
    value = strict_yaml.parse(path.read_text()).value if path.exists() else None
    return value if isinstance(value, dict) else {}
