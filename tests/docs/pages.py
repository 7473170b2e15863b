import re


def blocks(path):
    """The kind and the text of each code block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", path.read_text(), re.DOTALL | re.MULTILINE)


def file_named_by(text):
    return text.partition("\n")[0].removeprefix("# ")
