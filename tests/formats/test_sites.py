"""Translated pages among others: their links, and what the gate makes of them."""

import json
import re
from string import ascii_letters

import pytest

from harness.checks import table
from harness.checks.subject import Subject
from harness.declaration.lane import Gate
from harness.formats.markdown import MarkdownDocument, blocks, parse
from harness.formats.markdown.pages import Pages
from harness.formats.markdown.placing import Placement
from harness.policy.items import output_path
from tests.support.model_server import material
from tests.support.world import write

GREEK = str.maketrans(ascii_letters, "αβψδεφγηιξκλμνοπςρστθωάχυζ" * 2)
ASSETS = dict.fromkeys(["docs/img/bed.png", "docs/img/a b.png", "plan.pdf", "LICENSE", "src/Chart.tsx"], "")
BEDS = "# Beds\n\n## Water the beds\n\nDaily. ^daily\n"
DOCUSAURUS = "i18n/el/docusaurus-plugin-content-docs/current/{path:docs}"


class Tree:
    """A tree in which some pages are translated together, by a cipher."""

    def __init__(self, files, template="el/{path}", translated=None):
        self.files = {**ASSETS, **files}
        pages = [path for path in files if path.endswith((".md", ".mdx"))]
        self.base = Pages(self.files, files, lambda path: output_path(template, path) if path in pages else None)
        self.paths = {path: output_path(template, path) for path in translated or pages}
        self.pinned = {
            output: self.placement(path, self.base).pinned(self.cipher(path)) for path, output in self.paths.items()
        }
        together = self.base.having(self.pinned)
        self.outputs = {
            out: self.placement(path, together).linked(self.pinned[out]) for path, out in self.paths.items()
        }

    def placement(self, path, pages):
        return Placement(pages, path, self.files[path], self.paths[path])

    def cipher(self, path):
        page = self.placement(path, self.base).source
        parts = enumerate(page.parts, 1)
        texts = {n: part.prose.text.translate(GREEK) for n, part in parts if part.has_words}
        return page.with_texts({n: page.fit(page.parts[n - 1], text) for n, text in texts.items()})

    def output(self, path):
        """Return a page's translation, which both gates must pass, and which a second linking must leave alone."""
        text = self.outputs[self.paths[path]]
        assert self.problems(path, text) == self.problems(path, text, "preserves") == []
        assert self.placement(path, self.base.having(self.outputs)).linked(text) == text
        return text

    def problems(self, path, text, check="translation"):
        pages = self.base.having({**self.outputs, self.paths[path]: text})
        subject = Subject(text.encode(), self.paths[path], self.files[path].encode(), path, pages=pages)
        return [problem.text for problem in table.problems(subject, Gate("g", check, None, 1, None, {}, {}))]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("![](img/bed.png)", "![](../../docs/img/bed.png)"),
        ("![](<img/a b.png>) ![](img/a%20b.png)", "![](<../../docs/img/a%20b.png>) ![](../../docs/img/a%20b.png)"),
        ("<img src='img/bed.png'>", "<img src='../../docs/img/bed.png'>"),
        (
            '<img srcset="img/bed.png 1x, ./img/bed.png 2x">',
            '<img srcset="{0} 1x, {0} 2x">'.format("../../docs/img/bed.png"),
        ),
        ("[1](../plan.pdf#page=2) [2](../LICENSE)", "[1](../../plan.pdf#page=2) [2](../../LICENSE)"),
        ("[1](img/) [2](built.svg?raw=1)", "[1](../../docs/img/) [2](../../docs/built.svg?raw=1)"),
        ("[1]\n\n[1]: ../plan.pdf", "[1]\n\n[1]: ../../plan.pdf"),
        ("import C from '../src/Chart'", "import C from '../../src/Chart'"),
        ("<C src={require('./img/bed.png')} />", "<C src={require('../../docs/img/bed.png')} />"),
        ("---\nimage: ./img/bed.png\n---", "---\nimage: ../../docs/img/bed.png\n---"),
        ("[1](./beds.md#water-the-beds) [2](beds) [3](beds.html) [4](/docs/beds.md)", None),
        ("`![](img/bed.png)` <!-- ![](img/bed.png) --> [1](https://a.example/x.md) [2]({{base}}/x.png)", None),
        ("[1]\n\n[1]: file:///srv/plan.pdf", None),
        ("![[bed.png|300]]", None),
        ("[[1]](../plan.pdf)", "[[1]](../../plan.pdf)"),
    ],
)
def test_a_link_leads_from_the_output_to_the_same_file(source, expected):
    tree = Tree({"docs/a.md": f"{source}\n", "docs/beds.md": BEDS})
    assert tree.output("docs/a.md") == f"{expected or source}\n"


def test_a_heading_keeps_each_id_that_is_linked_to():
    page = "## Notes\n\n## Notes\n\n## Café & `tea`\n\n## Own {#own}\n\n[1](#notes-1) [2](#cafe-tea) [3](#own)\n"
    tree = Tree({"a.md": page + "[4](beds.md#water-the-beds)\n", "beds.md": BEDS})
    assert re.findall("#+ .*", tree.output("a.md")) == [
        "## νοτεσ",
        '## νοτεσ<a id="notes-1"></a>',
        '## ψαφé & `tea`<a id="cafe-tea"></a>',
        "## οάν {#own}",
    ]
    assert '## άατερ τηε βεδσ<a id="water-the-beds"></a>\n' in tree.output("beds.md")


@pytest.mark.parametrize("existing", [{}, {"el/beds.md": "# α\n\n## β\n"}], ids=["untranslated", "lacks the heading"])
def test_a_link_leads_to_the_source_unless_the_translation_can_take_it(existing):
    tree = Tree({"a.md": "[1](beds.md#water-the-beds)\n", "beds.md": BEDS, **existing}, translated=["a.md"])
    assert tree.output("a.md") == "[1](../beds.md#water-the-beds)\n"


def test_obsidian_links_name_the_translated_note_and_heading():
    note = (
        "## Plan\n\n[[Beds]] [[Beds#Water the beds|1]] [[#Plan|2]] ![[Beds#^daily]] [[Gone]] "
        "[3](Beds.md#Water%20the%20beds)\n"
    )
    tree = Tree({"a.md": f"{note}\n> [!tip]\n> 4\n", "Beds.md": BEDS, ".obsidian/app.json": ""})
    assert tree.output("a.md") == (
        "## πλαν\n\n[[el/Beds|βεδσ]] [[el/Beds#άατερ τηε βεδσ|1]] [[#πλαν|2]] ![[el/Beds#^daily]] [[Gone|γονε]] "
        "[3](Beds.md#άατερ%20τηε%20βεδσ)\n\n> [!tip] τιπ\n> 4\n"
    )


def test_mkdocs_gets_titles_ids_of_tabs_and_urls_from_the_pages_own_folder():
    page = '!!! note\n\n    <img src="../img/bed.png"> [1](../beds/) [2](#linux)\n\n=== "Linux"\n'
    tree = Tree({"docs/a.md": page, "docs/beds.md": BEDS, "mkdocs.yml": ""}, "docs/el/{path:docs}")
    assert tree.output("docs/a.md") == (
        '!!! note "νοτε"\n\n    <img src="../../img/bed.png"> [1](../beds/) [2](#linux)\n\n'
        '=== "λινθχ<a id="linux"></a>"\n'
    )


def test_mkdocs_follows_a_link_by_its_path_alone_and_keeps_pictures_above_a_locale():
    files = {"docs/a.md": '![](icon.png) <img src="../img/bed.png">\n', "theme/icon.png": ""}
    one_site = Tree({**files, "mkdocs.yml": ""}, "docs/el/{path:docs}")
    assert one_site.output("docs/a.md") == '![](../icon.png) <img src="../../img/bed.png">\n'
    by_locale = Tree({**files, "mkdocs.yml": "plugins:\n  - i18n:\n"}, "{dir}/{stem}.el.md")
    assert by_locale.output("docs/a.md") == '![](icon.png) <img src="../../img/bed.png">\n'


@pytest.mark.parametrize(
    "page",
    [
        '* {0}\n{{#own}}\n\n    === "{0}"\n\n        {0}\n',
        "#### ::: package.module\n    options:\n      show_source: false\n\n> ## ::: package.Other\n\n{0}\n",
        '```py title="{0}"\n1\n```\n\n```sh title="Dockerfile"\n2\n```\n',
        "[[{0}]](https://a.example)\n",
        "Title: {0}\nTemplate: wide page\n\n{0} @octocat [due:: 1]\n",
    ],
)
def test_only_the_words_of_a_mkdocs_page_change(page):
    tree = Tree({"docs/a.md": page.format("Output"), "mkdocs.yml": ""})
    assert tree.output("docs/a.md") == page.format("οθτπθτ")


@pytest.mark.parametrize("folder", ["my docs  # kept here", '"./my docs/"\r'])
def test_mkdocs_may_keep_its_pages_in_a_folder_with_a_space(folder):
    tree = Tree({"my docs/a.md": "!!! note\n", "mkdocs.yml": f"docs_dir: {folder}\n"})
    assert tree.output("my docs/a.md") == '!!! note "νοτε"\n'


def test_docusaurus_gets_ids_and_links_that_hold_before_and_after_the_other_page_is_translated():
    page = "# Up\n\n## Down\n\n[1](./beds.md#water-the-beds) [2](./beds) ![](./img/bed.png)\n"
    tree = Tree({"docs/a.md": page, "docs/beds.md": BEDS, "docusaurus.config.js": ""}, DOCUSAURUS, ["docs/a.md"])
    assert tree.output("docs/a.md") == (
        "# θπ\n\n## δοάν \\{#down}\n\n[1](/beds.md#water-the-beds) [2](./beds) ![](../../../../docs/img/bed.png)\n"
    )


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("../../docs/img/bed.png", "img/bed.png", "does not lead from el/docs/a.md to docs/img/bed.png"),
        ("../../plan.pdf", "../../LICENSE", "lost the link ../plan.pdf"),
        ("../../docs/beds.md", "beds.md", "does not lead from el/docs/a.md to docs/beds.md"),
        ('<a id="plan"></a>', "", "the link #plan leads to no heading"),
        ('<a id="own"></a>', "", "The anchor own is missing"),
        ("[σεεδ λιστ]", "[seed list]", '"seed list" is left untranslated'),
    ],
)
def test_the_gate_turns_down(right, wrong, complaint):
    page = (
        '## Plan\n\n## List each seed<a id="own"></a>\n\n<img src="img/bed.png">\n\n'
        "Read [1](../plan.pdf), [2](beds.md), [3](#plan) and then the [seed list](https://a.example).\n"
    )
    tree = Tree({"docs/a.md": page, "docs/beds.md": BEDS}, translated=["docs/a.md"])
    assert complaint in " ".join(tree.problems("docs/a.md", tree.output("docs/a.md").replace(right, wrong)))


@pytest.mark.parametrize(
    "markup", ['!!! note "{}"\n\n    Dig.', '=== "{}"\n\n    Dig.', ":::tip {}\nDig.\n:::", "> [!tip] {}\n> Dig."]
)
@pytest.mark.parametrize("title", ["Before frost", "Frost"])
def test_the_gate_finds_prose_that_the_splitter_missed(markup, title, monkeypatch, request):
    monkeypatch.setattr(blocks, "TITLE", re.compile("(?!)"))
    request.addfinalizer(parse.cache_clear)
    source = markup.format(title) + "\n"
    assert [part.source for part in MarkdownDocument(source).parts] == ["Dig."]
    tree = Tree({"a.md": source})
    [problem] = tree.problems("a.md", tree.outputs["el/a.md"])
    assert problem.startswith(f'"{title}" is left untranslated')


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- links -->\n[build badge]: https://a.example",
        "<!-- parts -->\nimport Big from '@site/big'",
        "export function Big() {\n  const some = more\n\n  return some or more\n}",
        "1\\) Dig.\n\n$$\n\\alpha \\beta\n$$",
        "::: package.module\n    handler: python code",
    ],
)
def test_the_gate_takes_no_markup_for_prose(markup):
    assert Tree({"a.md": f"{markup}\n"}).output("a.md") == f"{markup}\n".replace("Dig", "διγ")


@pytest.mark.parametrize(
    ("markup", "source", "output"),
    [
        ('```py title="{}"\n1\n```\n', "An example", "示例"),
        ('<img alt="{}">\n', "Using Node.js", "使用Node.js"),
        ("<Card head={{<b>{}</b>}} />\n", "Why water?", "¿Por qué regar?"),
    ],
)
def test_a_label_may_be_translated_into_any_shape_and_a_name_must_stay(markup, source, output):
    name = '\n```py title="main.py"\n2\n```\n'
    tree = Tree({"a.md": markup.format(source) + name})
    assert tree.problems("a.md", text := markup.format(output) + name) == []
    assert tree.problems("a.md", text.replace("main", "haupt")) == ['part 2: the name "main.py" has changed. Keep it.']


def test_a_tooltip_that_is_a_name_may_stay_however_often_it_is_shown():
    tree = Tree({"a.md": "Use [1], and then use [1] again.\n\n[1]: https://a.example 'Redux Toolkit'\n"})
    assert tree.problems("a.md", tree.output("a.md").replace("ρεδθχ τοολκιτ", "Redux Toolkit")) == []


@pytest.fixture
def garden(world, model):
    repo = world.repo({"a.md": "Read [how to water](beds.md#water-the-beds).\n", "beds.md": BEDS})
    world.gate("ok", check="translation", language="el")
    world.transform(repo, inputs=["*.md"], output="el/{path}", format="markdown")
    model.script(
        lambda request: {n: text.translate(GREEK) for n, text in json.loads(material(request))["parts"].items()}
    )
    return repo


def test_a_vault_outside_git_keeps_its_pictures(world, model, garden):
    vault = world.folder / "vault"
    write(
        vault, {"a.md": "![](img/a.png) ![](b.png)\n\n> [!tip]\n", "img/a.png": "", "img/b.png": "", ".obsidian/a": ""}
    )
    world.transform(None, folder=str(vault), inputs=["*.md"], output="el/{path}", format="markdown")
    world.cli("accept", world.propose()["id"])
    assert (vault / "el/a.md").read_text() == "![](../img/a.png) ![](b.png)\n\n> [!tip] τιπ\n"


def link_of(text):
    return re.search(r"\]\((.*)\)", text)[1]


def test_a_link_follows_a_page_that_is_rejected_then_translated_and_then_undone(world, model, garden):
    first = world.propose()
    assert link_of(garden.blob(first["branch"], "el/a.md").decode()) == "beds.md#water-the-beds"
    world.cli("reject", first["id"], "--only", "el/beds.md")
    world.cli("accept", first["id"])
    assert link_of(garden.read("el/a.md")) == "../beds.md#water-the-beds"
    assert "0 of 1" in world.cli("calibrate", "ok", code=None).stdout

    garden.commit({"beds.md": BEDS + "\nAnd weed them.\n"})
    world.cli("accept", (second := world.propose())["id"])
    model.requests.clear()
    world.cli("accept", world.propose()["id"])
    assert link_of(garden.read("el/a.md")) == "beds.md#water-the-beds"
    world.run("no_change")

    world.cli("undo", second["id"])
    world.cli("accept", world.propose()["id"])
    assert link_of(garden.read("el/a.md")) == "../beds.md#water-the-beds"
    assert model.requests == []


def test_a_later_link_gives_a_heading_its_id_but_a_corrected_page_is_left_alone(world, model, garden):
    world.cli("accept", world.propose()["id"])
    corrected = garden.read("el/a.md").replace(".\n", "!\n")
    garden.commit({"el/a.md": corrected, "c.md": "See [the top](beds.md#beds).\n"})
    world.cli("accept", world.propose()["id"])
    assert link_of(garden.read("el/c.md")) == "beds.md#beds"
    assert garden.read("el/beds.md").startswith('# βεδσ<a id="beds"></a>\n')

    garden.git("rm", "el/beds.md", "beds.md")
    garden.commit({"a.md": garden.read("a.md") + "\nThen rest.\n"})
    assert "is not as this lane wrote it" in world.cli("items", "lane").stdout
    assert garden.read("el/a.md") == corrected
