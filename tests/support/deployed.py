"""What the server makes of the variables that a deployment gives it."""

from bot.server.settings import PREFIX, Settings
from bot.server.wiring import web_app, wire, worker_pool


class WatchedSettings(Settings):
    def __init__(self, environment):
        super().__init__(environment)
        self.names_read = set()

    def text(self, name, default=None):
        self.names_read.add(PREFIX + name)
        return super().text(name, default)


def wired(environment):
    """The wiring and the application, with nothing running. No forge is called."""
    wiring = wire(WatchedSettings(environment))
    app = web_app(wiring)
    worker_pool(wiring)
    wiring.disconnect()
    return wiring, app
