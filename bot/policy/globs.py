"""The one kind of glob that settings and commands take."""

from fnmatch import fnmatchcase


def matches(glob: str, text: str) -> bool:
    """`*` matches anything, `/` included, and `**/` also matches no directory at all."""
    return glob == text or fnmatchcase(text, glob) or fnmatchcase(text, glob.replace("**/", ""))


def is_glob(text: str) -> bool:
    return any(character in text for character in "*?[")
