"""The same as `gail train`."""

import sys

from GAIL.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
