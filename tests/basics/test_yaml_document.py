from typing import Literal

import pytest
from msgspec import Struct

from bot.basics.errors import InputError
from bot.basics.yaml_document import YamlDocument, load_yaml


class Item(Struct, forbid_unknown_fields=True):
    name: str
    size: int = 0


class Settings(Struct, forbid_unknown_fields=True):
    mode: Literal["off", "enforce"] = "enforce"
    enabled: bool = True
    version: str = ""
    items: tuple[Item, ...] = ()


def test_the_wanted_type_decides_what_a_bare_word_is():
    assert load_yaml("mode: off\nenabled: off\nversion: 6.10\nitems:\n", Settings, "f") == Settings(
        "off", False, "6.10"
    )


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_however_it_was_saved(codec):
    assert load_yaml("---\r\nversion: é\r\n".encode(codec), Settings, "f").version == "é"


def test_an_empty_file_has_the_defaults():
    assert load_yaml(b"# Nothing yet.\n", Settings, "f") == Settings()


def test_anchors_and_merges():
    document = YamlDocument("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}", "f")
    assert document.plain()["b"] == {"p": 1, "q": 3}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("mode: off\nenabeld: true", 2, "Did you mean `enabled`?"),
        ("\nmode: enforced", 2, "Did you mean `enforce`?"),
        ("items:\n  - name: a\n  - name: b\n    size: big", 4, "`size`: expected a whole number, got text"),
        ("items:\n  - name: a\n  - size: 1", 3, "needs the key `name`"),
        ("mode: off\nmode: enforce", 2, "already set on line 1"),
        ("items:\n\t- name: a", 2, "not tabs"),
        ("mode: off\n---\nmode: off", 3, "second YAML document"),
        ("version: *.tf", 1, "not valid YAML"),
        ("version: *tf", 1, "quote a value"),
        ("```yaml\nmode: off\n```", 1, "Markdown fence"),
        ("mode:\u00a0off\nversion: a", 2, "no-break space"),
        ("- a", 1, "expected a mapping, got a list"),
        ("version: " + "[" * 100 + "]" * 100, 1, "nested more than"),
        (BOMB, 18, "once its aliases are expanded"),
        ("\0\1", None, "binary data"),
    ],
    ids=range(15),
)
def test_an_error_names_its_line_and_cause(text, line, reason):
    with pytest.raises(InputError) as caught:
        load_yaml(text, Settings, "f.yml")
    assert (caught.value.file, caught.value.line) == ("f.yml", line)
    assert reason in caught.value.reason
