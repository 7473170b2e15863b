import pytest

from harness.checks import table
from harness.checks.subject import Subject
from harness.declaration.lane import Gate

TALK = {
    "Welcome to the kitchen.": "欢迎来到厨房。",
    "Today we are going to bake a loaf of bread": "今天我们要烤一条面包",
    "in the oven.": "用的是烤箱。",
    "<i>Heat it to 220 degrees first.</i>": "<i>先把它加热到 220 度。</i>",
    "KitchenAid Artisan.": "KitchenAid Artisan。",
    "While you wait, mix flour with warm water and a little salt": "等待的时候，把面粉和温水以及少许盐混合在一起",
    "Then knead.": "然后揉面。",
    "I'm sorry, I can't help you with that part.": "抱歉，这一步我无法帮你。",
    "The dough rests under a damp cloth until it has doubled in size": "面团盖上湿布静置，直到体积变成原来的两倍",
    "Be patient.": "耐心点。",
    "When the crust is dark and sounds hollow as you knock on it": "当外皮颜色变深，敲起来有空洞的声音时",
    "it is done.": "就烤好了。",
}
CHINESE = list(TALK.values())


def srt(texts):
    return "\n".join(f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{text}\n" for n, text in enumerate(texts, 1))


def judge(source, output, name="a.srt", output_name="b.srt", glossary=None, **options):
    options = {"language": "zh-CN", **options, **({"glossary": "terms"} if glossary else {})}
    subject = Subject(output.encode(), output_name, source.encode(), name, context={"terms": (glossary or "").encode()})
    return table.problems(subject, Gate("gate", "translation", None, 1, None, options, {}))


def places(texts, **options):
    return {place for problem in judge(srt(TALK), srt(texts), **options) for place in problem.places}


def with_cue(number, text):
    return [*CHINESE[: number - 1], text, *CHINESE[number:]]


@pytest.mark.parametrize("layout", ["{1}", "{1}\n{0}", "{0}\n{1}"])
def test_a_translation_passes_by_itself_or_beside_its_source(layout):
    assert judge(srt(TALK), srt(layout.format(*pair) for pair in TALK.items())) == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "……",
        "Today we are going to bake a loaf of bread",
        "中文：Today we are going to bake a loaf of bread",
        "今天 we are going to bake a loaf",
        "Nous allons faire du pain aujourd'hui",
        "今日はパンを焼きます",
        "今天我們來學習烤麵包",
        "抱歉，我无法完成这个请求。",
        "（此处省略）",
        "以下是翻译：今天我们要烤一条面包",
        "今天我们要烤一条面包，今天我们要烤一条面包",
        "今天我们要\\n烤一条面包",
        "&quot;今天我们要烤一条面包&quot;",
        "2. 今天我们要烤一条面包",
        "<b>今天我们要烤一条面包</b>",
        "今天我们要烤一条面包\n\n还需要别的吗？",
    ],
)
def test_one_spoilt_cue_is_found_by_its_place(text):
    assert places(with_cue(2, text)) == {2}


@pytest.mark.parametrize("text", ["先把它加热到 220 度。", "<i>先把它加热到 180 度。</i>"])
def test_markup_and_numbers_are_kept(text):
    assert places(with_cue(4, text)) == {4}


def test_a_text_in_the_wrong_cue_is_found():
    assert places(with_cue(2, CHINESE[0])) == {1, 2}
    assert places([*CHINESE[:4], *CHINESE[5:], "谢谢大家收看我们今天的烘焙节目"]) >= set(range(6, 12))


def test_a_gate_may_allow_a_share_of_copies_but_no_stretch_of_them():
    source = list(TALK)
    assert places(with_cue(2, source[1]), max_untranslated=0.5) == set()
    assert places([*source[:3], *CHINESE[3:]], max_untranslated=0.5) == {1, 2, 3}


def test_languages_that_share_a_script_are_told_apart():
    source = srt(["The dough should rest under a damp cloth for an hour."])
    french = srt(["La pâte doit reposer sous un linge humide pendant une heure."])
    assert judge(source, french, language="fr") == []
    assert judge(source, french, language="de", output_name="a.fr.srt") == []
    assert [problem.places for problem in judge(source, french, language="de")] == [(1,)]


@pytest.mark.parametrize(
    "glossary",
    [
        "# Terms\n\noven = {}\n",
        "source,target\noven,{},a note\n",
        "oven\t{}",
        "- **Oven**: 炉子 / {}",
        "Use these, always.\n\n| kitchen | Chinese |\n|---|---|\n| oven | {} |\n",
        '{{"oven": "{}"}}',
    ],
)
def test_a_glossary_is_followed(glossary):
    assert places(CHINESE, glossary=glossary.format("烤箱")) == set()
    assert places(CHINESE, glossary=glossary.format("烤炉")) == {3}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("在项目文件夹中运行 `make`。", "Run `make` in the folder of the project.", [(2,)]),
        ("`make`", "`制作`", [(2,)]),
        ("# build", "# 构建", [(2,)]),
        ("# 安装", "好的：\n\n# 安装", [()]),
    ],
)
def test_markdown_is_judged_part_by_part(old, new, expected):
    source = "# Install\n\nRun `make` in the folder of the project.\n\n```sh\nmake # build\n```\n"
    output = "# 安装\n\n在项目文件夹中运行 `make`。\n\n```sh\nmake # build\n```\n"
    assert [problem.places for problem in judge(source, output.replace(old, new), "a.md", "b.md")] == expected


def test_a_document_may_keep_its_names_types_and_titles():
    kept = "- numpy\n- pandas\n- scipy\n\n[All You Need Is Salt](a.md)\n\n| `n` | string | 1 |\n|-|-|-|\n"
    source = f"# The `Oven`\n\nAll you need is the sample text, and a few of these packages.\n\n{kept}"
    assert judge(source, f"# `Oven`\n\n你只需要示例文本，以及下面这些软件包中的几个。\n\n{kept}", "a.md", "b.md") == []


def test_one_traditional_character_is_found_but_a_rare_simplified_one_is_not():
    assert places(with_cue(1, "歡迎来到厨房。")) == {1}
    assert places(with_cue(1, "欢迎来到小玥的厨房。")) == set()


def test_a_changed_number_is_found_though_the_next_cue_has_the_right_one():
    source = srt(["We heat it to 220 degrees.", "At 220 degrees it browns."])
    [problem] = judge(source, srt(["我们把它加热到 250 度。", "在 220 度时它会变色。"]))
    assert problem.places == (1,)


@pytest.mark.parametrize(
    "glossary",
    [
        "{},oven\n",
        "kitchen = 厨房\n{} = oven / stove\n",
        "sep=;\nOur terms;;\n\nEnglish;中文;Note\noven;{};\n",
        "Chinese,English\n{},oven\n",
        "en,de,zh-CN\noven,Ofen,{}\n",
        '[{{"term": "oven", "translation": ["炉子", "{}"]}}]',
        "oven,{}\noven,炉子\n",
    ],
)
def test_a_glossary_is_followed_whatever_the_order_of_its_columns(glossary):
    assert places(CHINESE, glossary=glossary.format("烤箱")) == set()
    assert places(CHINESE, glossary=glossary.format("烤炉")) == {3}


def test_a_glossary_in_one_script_is_turned_round_but_not_by_a_false_friend():
    def passes(source, output, glossary):
        return not judge(srt([source]), srt([output]), language="fr", glossary=glossary)

    assert passes("Heat the oven.", "Chauffez le four.", "four,oven")
    assert not passes("Heat the oven.", "Chauffez la cuisinière.", "four,oven")
    assert passes("Take four eggs.", "Prenez quatre œufs.", "oven,four")


def test_words_quotes_and_markup_may_move_within_a_sentence():
    source = srt(["Use <b>warm</b>", 'water, "gently,"', "and the", "oven."])
    output = srt(["Prenez le four et", "de l'eau <b>tiède</b>,", '"doucement",', "voilà."])
    assert judge(source, output, language="fr", glossary="oven = four") == []
    assert judge(source, output.replace("<b>tiède</b>", "tiède"), language="fr")[0].places == (1,)
