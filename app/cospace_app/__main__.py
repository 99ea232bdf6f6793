from cospace_app.cli.main import main

main()
