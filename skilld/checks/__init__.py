"""The checks, which look and report. Each module or package here that defines `CHECK` is one of them."""
