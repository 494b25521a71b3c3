import sys

from strongroom.cli.main import main

sys.exit(main(sys.argv[1:]))
