from pausecomp.cli import main

raise SystemExit(main())
