import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import Unreadable
from harness.formats.markdown import MarkdownDocument

# Every word of prose, and no other, has a capital Z.
PAGE = """\
---
title: Zfront
slug: kept
---
import Chart from './chart'
export const meta = {
  a: 'b',

  c: 'd',
}

# Zone {#anchor}

Ztwo[[anchor]]
----

Zrun `make all` Zor [Zread](a_(b).md "Ztitle"), ![Zalt](c.png), [Zthis][label], [[Wiki link|Zwiki]] Zand
https://a.example/x_y. <Badge text="Za > Zb" /> {props.name} $x + y$ <kbd>Ctrl</kbd> &amp; **Zbold**[^note]

- [x] Zdone
  Zmore

  ```sh
  make  # a comment
  ```

> [!NOTE]
> Zquoted

    indented code

<Question
  choices={[{id: "don't }"},

    {text: 'Zno'}]}
/>

<Tabs>
    <Tab title="Zone">
        Zinside

        ```py
        print("kept")
        ```
    </Tab>
</Tabs>

:::tip
Zhint
:::

!!! note "Znote"

    Zbody

<details><summary>Zopen</summary>
<!-- a comment

goes on -->
</details>

| Zhead | 1 |
|---|---|
| Zcell `a\\|b` | `code` |

!!! warning inline "Zside"
    Zclose


    Zafter

1. Zstep

    === "Ztab"

        Zwithin

            code

:::tip Ztitle
:::

:::note[Zwith `code`]{#id}
:::

/// note | Zblock
    type: warning

Zblock
///

::: package.module
    options:
      show_source: false

> [!tip]- Zcallout
> Zbody ++ctrl+c++ {++Zadded++} %%hidden%% \\[Zbrackets\\] \\[x^2\\]

Zterm
Zother
:   Zmeaning

    !!! note "Znested"
        Zdeep

<!-- term -->

:   Zorphan

    - Zitem

<table>
    <tr><td title="Ztip">Zcell</td></tr>
    <tr><td><img src="a.png" alt="Zalt"></td></tr>
</table>

<Card icon={<b>Zchild</b>} code={`<p title="a b">c d</p>`} />

```js title="Zrun Zit"
a
```

*[HTML]: Zabbreviation

$$
a = b
$$

\\[
a = b \\text{ for all}
\\]

\\begin{align}
a

b
\\end{align}

[plan]: file:///srv/plan.pdf "Zplan"
[label]: https://a.example/label
[^note]: Zfoot Znote

    Zsecond
"""


def rewritten(text, change):
    document = MarkdownDocument(text)
    return document.with_texts(
        {n: document.fit(part, change(part.prose.text)) for n, part in enumerate(document.parts, 1)}
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n", "\r"])
def test_the_model_gets_all_of_the_prose_and_nothing_else(newline):
    page = PAGE.replace("\n", newline)
    words = [
        word
        for part in MarkdownDocument(page).parts
        for word in part.prose.words.split()
        if any(map(str.isalpha, word))
    ]
    assert [word for word in words if "Z" not in word] == []
    assert rewritten(page, lambda text: text.replace("Z", "Я")) == page.replace("Z", "Я")


@pytest.mark.parametrize(
    ("source", "reply", "written"),
    [
        ("See [this](a.md).", "见【这个】（{1}）。", "见[这个](a.md)。"),
        ("**Note:** hot", "**注意：**很烫", "**注意：** 很烫"),
        ("Run **`a`** or _b_", "运行**{1}**或_乙_吧", "运行 **`a`** 或 _乙_ 吧"),
        ("See https://a.example, :tada:", "见{1}，好{2}", "见https://a.example，好:tada:"),
        ("# The `Oven`", "{1}", "# `Oven`"),
        ("`a` then `b`", "{2} nach {1}", "`b` nach `a`"),
        ("> 1. one\n>    two", "eins\n\nzwei\ndrei", "> 1. eins\n>    zwei\n>    drei"),
        ("| a |\n|---|", "b | c\nd", "| b \\| c d |\n|---|"),
        ("Use {1} here", "Nimm {1}", "Nimm {1}"),
        ("[seed list]\n\n[seed list]: a", "[Saat]{1}", "[Saat][seed list]\n\n[seed list]: a"),
        ("[a b]\n\n[a b]: a", "[c]({1})", "[c][a b]\n\n[a b]: a"),
        ("See [this] (https://a.example)", "Sieh [das] ({1})", "Sieh [das] (https://a.example)"),
        ("[plan][]\n\n[plan]: a", "[Idee]{1}", "[Idee][plan]\n\n[plan]: a"),
        ("Teh [plan]\n\n[plan]: a", "The [plan]{1}", "The [plan]\n\n[plan]: a"),
        ("| [[Plan]] |\n|---|", "[[{1}Idee]]", "| [[Plan\\|Idee]] |\n|---|"),
        ("<img alt='Bed'>", 'L\'an "vert"', "<img alt='L’an “vert”'>"),
        ("---\ntitle: Beds  # x\n---\n", "Lits : oui", '---\ntitle: "Lits : oui"  # x\n---\n'),
        ("---\ndescription: >\n  A\n  b\nid: a\n---\n", "no", '---\ndescription: "no"\nid: a\n---\n'),
        ("+++\ntitle = 'Beds'\n+++\n", 'Les "lits"', '+++\ntitle = "Les \\"lits\\""\n+++\n'),
    ],
)
def test_a_reply_takes_the_place_of_its_part(source, reply, written):
    assert rewritten(source, lambda _: reply) == written


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Siehe [das](b.md).", "{1} is missing"),
        ("Siehe [das]({1}) {1}.", "too many"),
        ("Siehe das ({1}).", "has lost a .link"),
        ("- Siehe [das]({1}).", "another block"),
        ("Siehe [das]({1}) <script>x()</script>.", "has gained <script>"),
    ],
)
def test_a_reply_that_would_change_the_markup_names_the_cause(reply, cause):
    with pytest.raises(Unreadable, match=cause.replace("{", r"\{")):
        rewritten("See [this](a.md).", lambda _: reply)


def test_a_reply_may_not_cross_its_tags():
    with pytest.raises(Unreadable, match="out of order"):
        rewritten("See <b>this</b>.", lambda _: "Siehe {2}das{1}.")


PIECES = [
    "word",
    " ",
    "\n",
    "\n\n",
    "\t",
    "    ",
    "> ",
    "- ",
    "# ",
    "|",
    "|-|\n",
    "`",
    "```",
    "<A>",
    "</A>",
    "{",
    "}",
    "[x] ",
    ": ",
    "!!! a\n",
    "<p>",
    "[^a]: ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_put_together_with_only_its_words_changed(text):
    document = MarkdownDocument(text)
    assert document.with_texts({}) == text
    changed = document.with_texts({n: part.source.replace("word", "wort") for n, part in enumerate(document.parts, 1)})
    assert changed.replace("wort", "word").replace(">", "").split() == text.replace(">", "").split()
