from channels_core.cli.main import main

main()
