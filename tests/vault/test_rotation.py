from bot.basics.errors import UnavailableError
from bot.vault.rotation import RotatingSecret, Timing


class Source:
    def __init__(self):
        self.value = "old"
        self.now = 0
        self.reads = 0
        self.secret = RotatingSecret("STOPBOX_SECRET", self._read, Timing(30, 3600), clock=lambda: self.now)

    def _read(self):
        self.reads += 1
        if self.value is None:
            raise UnavailableError("sealed")
        return self.value

    def later(self, seconds, value):
        self.now += seconds
        self.value = value
        self.secret.refresh(older_than=30)


def test_the_old_and_the_new_value_are_both_accepted_for_a_while():
    source = Source()
    source.later(30, "new")
    assert (source.secret(), source.secret.accepted()) == ("new", ["new", "old"])

    source.later(3570, "new")
    assert source.secret.accepted() == ["new"]


def test_a_mistake_that_is_mended_at_once_does_not_push_out_the_old_value():
    source = Source()
    source.later(30, "mistyped")
    source.later(30, "new")

    assert set(source.secret.accepted()) == {"new", "mistyped", "old"}


def test_the_last_value_outlasts_an_outage():
    source = Source()
    source.later(86400, None)

    assert (source.secret(), source.secret.accepted(), source.reads) == ("old", ["old"], 2)


def test_accepting_never_reads_and_a_stale_call_does():
    source = Source()
    source.now, source.value = 86400, "new"

    assert (source.secret.accepted(), source.reads) == (["old"], 1)
    assert (source.secret(), source.secret.accepted()) == ("new", ["new"])
