"""Makes `python -m roomseer_cli` the same as `roomseer`."""

from roomseer_cli.main import main

main()
