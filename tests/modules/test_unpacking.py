import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from bot.basics.errors import InputError
from bot.modules import unpacking
from bot.modules.cache import DiskCache
from bot.modules.errors import UnreadError
from bot.modules.guides import guide
from bot.modules.hosts import AllowedHosts, host_of
from bot.modules.locations import Location, locate
from bot.modules.unpacking import TooLargeError, unpack
from bot.terraform.configuration import Configuration
from bot.terraform.tree import blob_hash
from tests.support.registry import tar_gz


def header(name, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    return member.tobuf(tarfile.GNU_FORMAT)


def test_every_format_gives_the_same_files():
    tar, zipped = gzip.decompress(tar_gz({"./a/main.tf": "a"})), io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("a")
        archive.writestr("a\\main.tf", "a")
    for data in (tar, gzip.compress(tar), bz2.compress(tar), lzma.compress(tar, preset=0), zipped.getvalue()):
        assert unpack(io.BytesIO(data)).files == {"a/main.tf": blob_hash(b"a")}
        with pytest.raises(UnreadError, match="not a whole"):
            unpack(io.BytesIO(data[:60]))


def test_nothing_leads_out_of_a_package():
    links = {"a/in.tf": "../main.tf", "a/out.tf": "../../main.tf", "a/absolute.tf": "/main.tf"}
    tar = b"".join(header(name, type=tarfile.SYMTYPE, linkname=target) for name, target in links.items())
    tar += header("a/hard.tf", type=tarfile.LNKTYPE, linkname="main.tf") + header("pipe", type=tarfile.FIFOTYPE)
    contents = unpack(io.BytesIO(tar + gzip.decompress(tar_gz({"main.tf": "a = 1", "../up.tf": ""}))))
    assert set(contents.files) == {"main.tf", "a/in.tf", "a/hard.tf"}
    assert {Configuration(contents).files.read(path) for path in contents.files} == {b"a = 1"}


def test_what_is_too_large_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_FILES", 3)
    for tar in (
        header("data", size=10**10),
        header("main.tf", size=40 * 10**6),
        header("name", size=10**8, type=tarfile.XHDTYPE),
        header("empty") * 4,
    ):
        with pytest.raises(TooLargeError):
            unpack(io.BytesIO(gzip.compress(tar + bytes(1024))))


def test_a_large_data_file_is_listed_and_not_kept():
    large = bytes(unpacking.MAX_DATA_FILE_BYTES + 1)
    contents = unpack(io.BytesIO(tar_gz({"lambda.zip": large})))
    assert contents.files == {"lambda.zip": blob_hash(large)}
    with pytest.raises(InputError, match="too large"):
        contents.read("lambda.zip")


def test_the_cache_is_bounded_and_outlives_damage(tmp_path):
    cache = DiskCache(tmp_path, 100_000)
    for number in range(10):
        cache.put((str(number),), bytes(30_000))
    assert (len(list(tmp_path.iterdir())), cache.get(("9",), bytes)) == (3, bytes(30_000))
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert cache.get(("9",), bytes) is None


def test_the_spellings_of_a_location():
    gitlab = "https://gitlab.com/api/v4/packages/terraform/modules/v1/a/b/c/1.0.0/file"
    for text, expected in {
        "github.com/a/b/c?ref=v1": ("git", "https://github.com/a/b.git", "c", "v1"),
        "git@example.com:a/b.git//c?ref=v1&depth=1&sshkey=x": ("git", "ssh://git@example.com/a/b.git", "c", "v1"),
        "git::ssh://git@example.com:2222/a/b": ("git", "ssh://git@example.com:2222/a/b"),
        "git::https://u:p@example.com/a/b//c": ("git", "https://u:p@example.com/a/b", "c"),
        f"{gitlab}?token=x&archive=tgz": ("archive", f"{gitlab}?token=x"),
        "https://github.com/a/b/archive/v1.zip//*": ("archive", "https://github.com/a/b/archive/v1.zip", "*"),
        "https://example.com/a.zip?archive=false": ("pointer", "https://example.com/a.zip"),
    }.items():
        assert locate(text) == Location(*expected), text


def test_a_host_is_allowed_by_its_whole_name_and_port():
    hosts = AllowedHosts(["default", "*.Example.com", "git.test:8443"])
    allowed = ["GitHub.com", "a.b.example.com:1", "git.test:8443"]
    refused = ["github.com.test", "github.com@other.test", "badexample.com", "git.test"]
    assert [each for each in allowed + refused if hosts.allows(host_of(f"https://{each}/"))] == allowed
    with pytest.raises(UnreadError):
        host_of("https://other.test\\@github.com/")


def test_the_guide_is_the_one_for_that_major_or_else_the_changelog():
    paths = ["CHANGELOG.md", "docs/UPGRADE-20.0.md", "UPGRADE-2.0.md", "docs/upgrading_to_v21.0.md", "db/CHANGELOG.md"]
    for directory, version, expected in [
        (".", "20.8.1", "docs/UPGRADE-20.0.md"),
        ("modules/a", "21.0.0", "docs/upgrading_to_v21.0.md"),
        (".", "2.1.0", "UPGRADE-2.0.md"),
        (".", None, "CHANGELOG.md"),
        ("db", "3.0.0", "db/CHANGELOG.md"),
    ]:
        assert guide("pages", paths, directory, version) == f"pages/{expected}"
    assert guide("pages", ["migrations.tf", "examples/a/CHANGELOG.md"], ".", "1.0.0") is None
