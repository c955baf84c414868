import pytest

from bot.basics.decoding import decode, decode_leniently, decode_reversibly, encode
from bot.basics.errors import InputError

TEXT = "# Café – 5 €\r\na = 1\r\n"
UNICODE = [
    (mark + TEXT).encode(codec)
    for mark in ("", "\ufeff")
    for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
]


@pytest.mark.parametrize("data", UNICODE)
def test_every_encoding_gives_the_same_text(data):
    assert decode(data) == TEXT.replace("\r", "")
    assert decode_leniently(data) == TEXT


@pytest.mark.parametrize("data", [*UNICODE, TEXT.encode("cp1252"), "# 、".encode("shift_jis"), b"# \xc3\xa9 \xe9", b""])
def test_every_byte_comes_back(data):
    text, mark, codec = decode_reversibly(data)
    assert encode(text.encode().decode(), mark, codec) == data


def test_one_stray_byte_does_not_spoil_the_utf_8_around_it():
    assert decode(b"\xc3\xa9 \xe9 b").split()[::2] == ["é", "b"]


def test_any_text_can_be_added_to_a_file_of_a_code_page():
    text, mark, codec = decode_reversibly(b"# Caf\xe9\n")
    assert encode(f"{text}東京", mark, codec) == b"# Caf\xe9\n" + "東京".encode()


def test_utf_16_that_is_cut_short_is_refused_or_read_up_to_the_cut():
    data = "\ufeffab".encode("utf-16-le")[:-1]
    for strict in (decode, decode_reversibly):
        with pytest.raises(InputError, match="starts as utf-16-le but is damaged"):
            strict(data, "a.tf")
    assert decode_leniently(data) == "a\ufffd"
