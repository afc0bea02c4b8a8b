import os
import sys

# `python -m` looks in the working folder first, where any file could pass for a library.
if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
    del sys.path[0]

from GAIL.cli.main import main

raise SystemExit(main())
