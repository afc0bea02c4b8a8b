from GAIL.cli.main import main

raise SystemExit(main())
