"""`python -m exactprob`."""

import sys

from exactprob.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
