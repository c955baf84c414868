import pickle

import pytest

from bot.modules import parsed_files
from bot.modules.cache import DiskCache
from bot.modules.parsed_files import ParsedFiles
from bot.terraform.hcl.parsing import parse

DOCUMENT = parse('a = [for b in c : "${b.d[*].e}%{ if f }g%{ endif }" if -1.5 < h(i...)] # j\nk "l" {}\n')


def test_a_parsed_file_comes_back_whole_until_the_parser_changes(tmp_path, monkeypatch):
    ParsedFiles(DiskCache(tmp_path)).put("key", DOCUMENT)
    assert ParsedFiles(DiskCache(tmp_path)).get("key") == DOCUMENT
    monkeypatch.setattr(parsed_files, "_parser_version", lambda: "another")
    assert ParsedFiles(DiskCache(tmp_path)).get("key") is None


class Prints:
    def __reduce__(self):
        return print, ("ran",)


@pytest.mark.parametrize("content", [pickle.dumps(DOCUMENT)[:-9], pickle.dumps(Prints())])
def test_anything_else_in_the_cache_is_neither_used_nor_run(tmp_path, capsys, content):
    disk = DiskCache(tmp_path)
    disk.put(parsed_files._key("key"), content)
    assert ParsedFiles(disk).get("key") is None
    assert capsys.readouterr().out == ""
