"""The `posecnn` command. Each subcommand imports what it needs when run, so that --help is instant."""
