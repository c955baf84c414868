"""Addresses that never leave the machine."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_safe_for_sign_in(public_url: str) -> bool:
    return public_url.startswith("https:") or is_loopback(urlsplit(public_url).hostname)
