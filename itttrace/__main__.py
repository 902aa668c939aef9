from itttrace.cli import main

raise SystemExit(main())
