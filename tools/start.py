"""What the `clsan` executable runs. An isolated interpreter does not search the script's own folder."""

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))

from clsan.cli import main

# All output is flushed by now, and tearing the interpreter down would add a tenth to the time of a short run.
os._exit(main(sys.argv[1:]))
