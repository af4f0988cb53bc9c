from cuasc.cli import main

main()
