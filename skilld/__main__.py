"""Makes `python -m skilld` the same as `skilld`."""

import sys

from skilld.cli import main

sys.exit(main())
