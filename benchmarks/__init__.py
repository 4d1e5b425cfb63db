"""The benchmarks behind docs/figures.md. Start one in the repository's root: `python -m benchmarks.NAME`."""

import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

# Some borrow brokers, sites and disk images from the tests' `support` package.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
