"""The pure core: timestamped frames and samples in, messages out."""
