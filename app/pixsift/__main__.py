from pixsift.cli import main

raise SystemExit(main())
