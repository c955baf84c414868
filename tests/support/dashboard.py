"""The dashboard over a sandbox, wired from settings as the server's is."""

from dataclasses import replace

from bot.sandbox.oauth import CLIENT_ID, CLIENT_SECRET
from bot.server.settings import Settings
from bot.server.wiring import web_app, wire


def sign_in_settings(stopbox, public_url):
    prefix = f"STOPBOX_{stopbox.sandbox.name.upper()}_CLIENT"
    return {f"{prefix}_ID": CLIENT_ID, f"{prefix}_SECRET": CLIENT_SECRET, "STOPBOX_PUBLIC_URL": public_url}


def replica(stopbox, settings, *parts):
    def same_clock(wiring):
        wiring.services = replace(wiring.services, store=stopbox.store)

    database = {"STOPBOX_DATABASE_URL": str(stopbox.store.database.url)}
    return web_app(wire(Settings({**stopbox.sandbox.face.settings(), **database, **settings}), [same_clock, *parts]))
