"""A transform's formats, one a file: what to ask the model, and what to write from its reply."""

from harness.work.formats.base import Format


def load(name: str) -> type[Format]:
    # Imported late: they load the Markdown parser and tree-sitter.
    from harness.work.formats.code import CodeFormat
    from harness.work.formats.frontmatter import FrontMatterFormat
    from harness.work.formats.json import JsonFormat
    from harness.work.formats.markdown import MarkdownFormat
    from harness.work.formats.subtitles import SubtitlesFormat
    from harness.work.formats.text import TextFormat

    formats: dict[str, type[Format]] = {
        "text": TextFormat,
        "json": JsonFormat,
        "frontmatter": FrontMatterFormat,
        "subtitles": SubtitlesFormat,
        "markdown": MarkdownFormat,
        "code": CodeFormat,
    }
    return formats[name]
