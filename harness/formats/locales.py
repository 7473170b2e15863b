"""Language tags, such as pt-BR, and the names that people know them by."""

from typing import TYPE_CHECKING, NamedTuple

from harness.errors import Unreadable

if TYPE_CHECKING:
    from babel import Locale


class HumanLanguage(NamedTuple):
    tag: str
    english_name: str
    own_name: str


def named(word: str) -> HumanLanguage:
    """Return the language that a tag or an English name stands for, in any case: fr, pt_br or French."""
    from babel import Locale
    from babel.core import get_locale_identifier, parse_locale

    names = Locale("en").languages
    codes = {name.casefold(): code for code, name in names.items()}
    word = word.strip()
    identifier = word if word.lower() in names else codes.get(word.casefold(), word).replace("-", "_")
    if not (locale := _locale(identifier)):
        raise Unreadable(f'"{word}" is no language that is known. Give a tag such as fr, ja, pt-BR or zh-TW.')
    code, territory, script = parse_locale(identifier)[:3]
    tag = get_locale_identifier((code, territory, script), sep="-")
    # Chinese goes by its script, which the country implies.
    name = names.get(f"{code}_{locale.script}") if territory or script else None
    name = name or names.get(f"{code}_{territory}") or (locale.english_name if territory or script else names.get(code))
    return HumanLanguage(tag, name or tag, locale.get_language_name() or "")


def names_of(tag: str) -> set[str]:
    """Return, in lower case, what the heading of a column may call the language."""
    code = tag.partition("-")[0]
    names = {tag, code}
    for locale in filter(None, (_locale(tag.replace("-", "_")), _locale(code))):
        names |= set(filter(None, (locale.english_name, locale.display_name)))
    return {name.casefold() for name in names}


def _locale(identifier: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(identifier)
    except (ValueError, UnknownLocaleError):
        return None
    return None if identifier.startswith(("und", "root")) else locale  # Babel would guess at these.
