"""The two jobs of kind `hcp`. One answers a run task, and one reads a finished run.

A run task holds a token, so it waits for a worker encrypted, under a key derived from the task's HMAC key.
"""

import base64
from collections.abc import Sequence

import msgspec
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job
from bot.hcp.webhooks import WaitingTask

_TASK = "task:"
_RUN = "run:"


def task_job(task_result_id: str) -> Job:
    """Its subject is also the key under which the task waits in the store."""
    return Job("hcp", None, f"{_TASK}{task_result_id}")


def run_job(run_id: str) -> Job:
    return Job("hcp", None, f"{_RUN}{run_id}")


def run_id_of(job: Job) -> str | None:
    """None for the job of a run task."""
    return job.subject.removeprefix(_RUN) if job.subject.startswith(_RUN) else None


def seal(waiting: WaitingTask, keys: Sequence[str]) -> bytes:
    return _cipher(keys).encrypt(msgspec.json.encode(waiting))


def unseal(ciphertext: bytes, keys: Sequence[str]) -> WaitingTask:
    try:
        return msgspec.json.decode(_cipher(keys).decrypt(ciphertext), type=WaitingTask)
    except InvalidToken:
        # During a rotation, the server can have the new key before this worker does.
        raise UnavailableError("this worker's STOPBOX_HCP_HMAC_KEY is not the one that the server used") from None


def _cipher(keys: Sequence[str]) -> MultiFernet:
    if not keys:
        raise UnavailableError("STOPBOX_HCP_HMAC_KEY is not set")
    derived = (HKDF(SHA256(), length=32, salt=None, info=b"stopbox run task").derive(key.encode()) for key in keys)
    return MultiFernet(Fernet(base64.urlsafe_b64encode(key)) for key in derived)
