"""The parts of judging one plan. `bot.migration.judge` puts them together."""
