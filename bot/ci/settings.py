"""What the server accepts from CI, beside its own upload tokens."""

from msgspec import Struct

from bot.basics.secret import AcceptedSecrets
from bot.ci.identity import IdentityTokens


class CiSettings(Struct, frozen=True):
    forges: tuple[tuple[str, str], ...] = ()
    """Each configured forge's name and host."""
    identity_tokens: IdentityTokens | None = None
    atlantis_secrets: AcceptedSecrets | None = None
