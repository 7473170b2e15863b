"""What `init` makes of a repo that holds a documentation site."""

import pytest

from tests.formats.test_translating import into_greek

PAGE = "Water the beds daily.\n"
I18N = "plugins:\n  - i18n:\n      docs_structure: {}\n      languages:\n        - locale: en\n        - locale: el\n"
DOCUSAURUS = "i18n/el/docusaurus-plugin-content-docs/current"
ELSEWHERE = "presets: [['classic', {blog: {path: 'blog'}, docs: {versions: {path: 'x'}, path: '../guide'}}]]"


@pytest.mark.parametrize(
    ("settings", "pages", "outputs", "advice"),
    [
        (
            {"mkdocs.yml": "docs_dir: book\nnav: []\n", "tests/site/mkdocs.yml": ""},
            "book/a.md book/os/index.md book/index.md book/de/a.md book/translations/fr/a.md",
            "book/translations/el/a.md book/translations/el/index.md book/translations/el/os/index.md",
            "not_in_nav",
        ),
        ({"mkdocs.yml": I18N.format("suffix")}, "docs/a.en.md docs/a.de.md docs/b.md", "docs/a.el.md docs/b.el.md", ""),
        ({"mkdocs.yml": I18N.format("folder")}, "docs/en/a.md docs/de/a.md", "docs/el/a.md", ""),
        (
            {"web/docusaurus.config.ts": ELSEWHERE},
            "guide/a.mdx web/blog/b.md",
            f"web/{DOCUSAURUS}/a.mdx",
            "i18n.locales",
        ),
        ({"docusaurus.config.js": "locales: ['en', 'el']"}, "docs/a.md", f"{DOCUSAURUS}/a.md", ""),
        ({"mkdocs.yml": "plugins:\n  - mkdocstrings\n"}, "docs/a.md", "docs/translations/el/a.md", "strict build"),
        ({"examples/mkdocs.yml": ""}, "", "translations/el/README.md", ""),
    ],
    ids=[
        "mkdocs",
        "by suffix",
        "by folder",
        "docusaurus with its pages elsewhere",
        "docusaurus",
        "with an API",
        "no site",
    ],
)
def test_init_puts_a_translation_where_the_site_looks_for_it(world, model, settings, pages, outputs, advice):
    repo = world.repo({**settings, **dict.fromkeys(["README.md", *pages.split()], PAGE)})
    said = world.json("init", "--lane", "translate-docs", "--repo", repo.path, "--language", "el")["advice"]
    assert [advice in line for line in said] == [True] * bool(advice)
    model.script(into_greek)
    assert sorted(world.propose(lane="translate-docs")["files"]) == outputs.split()
