"""One HCP Terraform or Terraform Enterprise host, as the server and its workers are set up for it."""

from msgspec import Struct

from bot.basics.secret import AcceptedSecrets, Secret
from bot.hcp.api import HcpApi

DEFAULT_URL = "https://app.terraform.io"


class Hcp(Struct, frozen=True):
    api: HcpApi
    hmac_keys: AcceptedSecrets
    """Sign run tasks and notifications alike."""
    token: Secret | None = None
    """For reading runs. A run task brings its own."""
