"""The `stopbox` program as the demo starts it: the same, with a dashboard that asks nobody on loopback to sign in."""

from bot.cli.main import main
from bot.server.wiring import add_open_dashboard

if __name__ == "__main__":
    main(obj=[add_open_dashboard])
