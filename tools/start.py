"""What the `clsan` executable runs. An isolated interpreter does not search the script's own folder."""

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))

from clsan.cli import main

sys.exit(main(sys.argv[1:]))
