"""A site: its keys, its broker's configuration and its devices' settings, all in one folder."""
