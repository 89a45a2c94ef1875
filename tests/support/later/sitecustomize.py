"""Puts Python's clock ahead by the days in DAYS_LATER. It reads that anew each time, for a fork server."""

import os
import time

_real_time = time.time
time.time = lambda: _real_time() + float(os.environ.get("DAYS_LATER", 0)) * 86400
