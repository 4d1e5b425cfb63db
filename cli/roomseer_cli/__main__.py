from roomseer_cli.main import main

main()
