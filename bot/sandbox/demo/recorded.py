"""The demo's Terraform code, and what real Terraform printed for it against a mock of AWS."""

from importlib.resources import files


def recorded(name: str) -> str:
    return (files(__package__) / "recordings" / name).read_text(encoding="utf-8")
