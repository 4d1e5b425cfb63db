"""What every layer shares: arrays, errors, files, names, messages, chunks and readings."""
