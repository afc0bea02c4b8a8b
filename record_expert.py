"""The same as `gail record`."""

import sys

from GAIL.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["record", *sys.argv[1:]]))
