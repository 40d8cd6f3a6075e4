"""`python -m posecnn_ros` is the `posecnn` command, in the form that torchrun can start."""

from posecnn_ros.cli.main import main

raise SystemExit(main())
