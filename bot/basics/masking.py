"""Which text is plainly harmless to show, and which is plainly a credential. All of it takes linear time.

A value is shown only if it is harmless. Text that has to be shown, such as an address, loses what is a credential.
"""

import re

MASK = "(masked)"

_LONGEST_VALUE = 32
_LONGEST_NAME = 128
_LONGEST_WORD = 20
_MOST_WORDS = 3
_SEPARATORS = re.compile(r"[-_./ ]+")
_WORD_OF_A_VALUE = re.compile(r"[A-Z]?[a-z]{1,14}|[A-Z]{1,14}")
_CODE_OF_A_VALUE = re.compile(r"[a-z]{0,3}\d{1,2}(?:[a-z]{0,2}|xlarge)|[A-Z]{1,3}\d{1,4}|\d{3}")
"""Such as `gp3`, `1a`, `m6gd`, `2xlarge` and `AL2023`."""
_VERSION = r"(?:[~><=!]{1,2} ?)?v?\d{1,4}(?:\.\d{1,4}){0,3}"
_NUMBERS = re.compile(rf"{_VERSION}(?:, ?{_VERSION})*(?:/\d\d?)?|\d{{1,5}}(?:-\d{{1,5}})?|\*|::/0")
"""Versions, constraints, IP ranges and ports."""
_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSPEAKABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}", re.IGNORECASE)

_SECRET_STEM = re.compile(
    r"secret|passw|passphrase|pwd|token|credential|bearer|authorization|client_?id|webhook|connection_?string|dsn"
    r"|user_data|(?:^|[_-])(?:pass|pw|psk|pat)$|(?:api|access|private|licen[sc]e|account|signing|auth|app|shared|master"
    r"|encryption|integration|routing)[_-]?key",
    re.IGNORECASE,
)
_DOUBTFUL_WORD = re.compile(
    r"[a-z]*(?:keys?|pass|auth|creds?)|pw|psk|pat|pin|otp|jwt|sas|sig|signature|salt|pepper|seed|nonce|hash|hmac|code"
    r"|passcode|phrase|mnemonic|cookie|cert|certificate|pem|licen[sc]e|login|community|sensitive|secure"
)
_ABOUT_A_SECRET = re.compile(r"(?:_|\b)(?:arns?|name|names|path|type|enabled|days|length)$", re.IGNORECASE)
_KEY_OF_A_TABLE = re.compile(r"(?:hash|range|partition|sort)_key")

_TOKEN_PREFIXES = (
    *(f"gh{kind}_" for kind in "pousr"),
    *("github_pat_", "glpat-", "hvs.", "sk_live_", "rk_live_", "AIza"),
)
_CREDENTIALS = {
    ("://",): r"(?<=://)(?!git@)[^\s\"`\\/@:]{0,200}+(?::(?:(?!://)[^\s\"`\\@]){0,500}+)?(?=@)",
    ("AKIA", "ASIA"): r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    ("xox", *_TOKEN_PREFIXES): rf"\b(?:xox[a-z]-|{'|'.join(map(re.escape, _TOKEN_PREFIXES))})[\w-]{{10,}}+",
    ("eyJ",): r"(?<![\w-])eyJ[\w-]{10,}+\.[\w.-]{10,}+",
    ("hook",): r"(?:(?<=hooks\.slack\.com/)|(?<=/api/webhooks/)|(?<=\.webhook\.office\.com/))[\w/@-]++",
    ("-----BEGIN",): r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^\"`\\]|\\++n)*+",
}
"""Each pattern under the texts of which a match needs one. To look for those first is many times quicker."""
_SIGNS = re.compile("|".join(re.escape(sign) for signs in _CREDENTIALS for sign in signs))
_CREDENTIAL = re.compile("|".join(_CREDENTIALS.values()))
_PARAMETER = re.compile(r"(?<=[?&])([\w-]{1,60}+=)[^\s\"`\\&#?]++")


def is_secret_name(name: str) -> bool:
    """Whether a value under this name is surely a credential."""
    return bool(_SECRET_STEM.search(name)) and not _ABOUT_A_SECRET.search(name)


def sounds_secret(name: str) -> bool:
    """Whether a value under this name may be one."""
    if _KEY_OF_A_TABLE.fullmatch(name):
        return False
    doubtful = any(_DOUBTFUL_WORD.fullmatch(piece.lower()) for piece in _PIECE.findall(name))
    return (doubtful or bool(_SECRET_STEM.search(name))) and not _ABOUT_A_SECRET.search(name)


def is_plain_value(text: str) -> bool:
    """A few short words in one case, a version, a port or an IP range: `us-east-1`, `ON_DEMAND`, `~> 5.0`."""
    if len(text) > _LONGEST_VALUE or _SECRET_STEM.search(text):
        return False
    parts = list(filter(None, _SEPARATORS.split(text)))
    words = [part for part in parts if not _CODE_OF_A_VALUE.fullmatch(part)]
    is_few = len(words) <= _MOST_WORDS and len(parts) - len(words) <= _MOST_WORDS
    is_constant = all(word.isupper() for word in words) and (len(words) < 2 or "-" not in text)
    in_one_case = is_constant or not any(word.isupper() for word in words)
    are_words = all(_WORD_OF_A_VALUE.fullmatch(word) and not _UNSPEAKABLE.search(word) for word in words)
    return bool(_NUMBERS.fullmatch(text)) or (is_few and in_one_case and are_words)


def is_plain_name(text: str) -> bool:
    """Words, as a person writes them in a key, a label or a path, and nothing that a machine has drawn at random."""
    return len(text) <= _LONGEST_NAME and not has_credential(text) and not any(map(_is_random, _RUN.findall(text)))


def has_credential(text: str) -> bool:
    """Whether a string has a password in a URL, or a token of a well-known shape."""
    return bool(_CREDENTIAL.search(text))


def mask_credentials(text: str) -> str:
    """For a sentence or an address. It stays valid inside a JSON string."""
    masked = _CREDENTIAL.sub(MASK, text) if _SIGNS.search(text) else text
    return _PARAMETER.sub(_masked_parameter, masked) if "=" in masked else masked


def quotable(text: str) -> str:
    """What somebody typed, for an error that refuses it. A slip can put a secret anywhere."""
    is_a_word = len(text) <= 60 and re.fullmatch(r"[\w ./*@-]*", text) and is_plain_name(text)
    return text if is_a_word else MASK


def _masked_parameter(found: re.Match[str]) -> str:
    return found[1] + MASK if sounds_secret(found[1][:-1]) else found[0]


def _is_random(run: str) -> bool:
    if len(run) < 8:
        return False
    pieces = _PIECE.findall(run)
    is_choppy = len(pieces) > 3 and len(run) < 3.5 * len(pieces)
    is_too_long = any(len(piece) > (12 if piece.isdigit() else _LONGEST_WORD) for piece in pieces)
    return is_choppy or is_too_long or any(map(_UNSPEAKABLE.search, pieces))
