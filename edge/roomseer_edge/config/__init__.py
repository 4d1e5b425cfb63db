"""What a device's TOML file can say."""
