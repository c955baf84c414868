"""What the offline commands and `bot.api` share: the rules, run on folders and files of this machine."""
