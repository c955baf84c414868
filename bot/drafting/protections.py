"""Tells a new protection from any other change, by names and values, so that no pin switches one off."""

import re

from bot.terraform.evaluator.plain import UNKNOWN, Plain, equal

_PROTECTS = re.compile(
    r"encrypt|kms|(?<![a-z])(?:sse|tls|ssl|mfa)(?![a-z])|https|secure_transport|http_tokens|imds|rotation"
    r"|(?:delet[a-z]+|termination|purge)_protection|disable_api_(?:stop|termination)|prevent_destroy"
    r"|public_access_(?:block|prevention)|(?:block|ignore|restrict)_public|shielded|secure_boot|drop_invalid_header"
    r"|minimum_protocol_version|security_policy"
)
_EXPOSES = re.compile(
    r"publicly_accessible|public_(?:network_)?access(?:_enabled)?$|force_(?:destroy|delete)"
    r"|skip_final_snapshot|allow_.*public|(?<!deny_)insecure|unencrypted$|disable_.*(?:encrypt|tls|ssl)"
)
_OFF = ("", "false", "optional", "disabled", "none", "off", "0", "[]", "{}")


def protects(name: str, old: Plain, new: Plain) -> bool:
    """Whether something of this name, or a key inside it, is safer with the new value."""
    if isinstance(new, list) and any(protects(name, old, one) for one in new if isinstance(one, dict)):
        return True
    was = old if isinstance(old, dict) else {}
    changed = [key for key in new if not equal(was.get(key), new[key])] if isinstance(new, dict) else []
    if isinstance(new, dict) and any(protects(key, was.get(key), new[key]) for key in changed):
        return True
    if _EXPOSES.search(name) and "deny" not in name:
        return _is_off(new) and not _is_off(old)
    return bool(_PROTECTS.search(name)) and not _is_off(new)


def _is_off(value: Plain) -> bool:
    return value is not UNKNOWN and str(value).lower() in _OFF
