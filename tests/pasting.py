"""Takes a suggestion out of a message, as a user would paste it into a shell."""

import re
import shlex


def columns_in(message):
    words = re.search(
        r'--columns ((?:"[^"]*"|\w+=\S*?)(?: (?:"[^"]*"|\w+=\S*?))*)(?:,? |$)', message
    )
    return shlex.split(words[1])


def command_in(message, start="gail "):
    """Return the words after `start`, up to the end of its line."""
    return shlex.split(message.partition(start)[2].splitlines()[0])
