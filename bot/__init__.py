"""Stopbox. Only `bot.api` is public; every other module is internal."""
