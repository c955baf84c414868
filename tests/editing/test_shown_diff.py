import pytest

from bot.editing.shown_diff import block_diffs
from bot.terraform.tree import MemoryTree

OLD = 'locals {\n  key = <<-EOT\n    leak\n  EOT\n  kept = "x"\n  db = {\n    password = "leak" # leak\n  }\n}\n'
NEW = OLD.replace("password", "secret").replace("kept =", "kept   =")
SHOWN = ' locals {\n   db = {\n-    password = "(masked)"\n+    secret = "(masked)"\n   }\n }'


def shown(old, new, path="main.tf"):
    return [one.text for one in block_diffs(MemoryTree({path: old}), {path: new}, [])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_it_has_only_what_changes_inside_its_brackets(encoding, end):
    assert shown(*(text.replace("\n", end).encode(encoding) for text in (OLD, NEW))) == [SHOWN]


def test_a_heredoc_under_a_new_key_stays_masked():
    [diff] = shown(b"a = <<-EOT\n  leak\n\n  leak\nEOT\nz = 1", b"b = <<-EOT\n  leak\n\n  leak\nEOT\nz = 1", "x.tfvars")
    assert ("+b = " in diff, "leak" in diff, "z" in diff) == (True, False, False)


def test_an_added_moved_block_is_left_to_its_own_fold():
    assert shown(OLD.encode(), f"{OLD}\nmoved {{\n  from = a.b\n  to   = a.c\n}}\n".encode()) == []
