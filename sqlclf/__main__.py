from sqlclf.cli import main

main()
