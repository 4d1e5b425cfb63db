"""Long labelled recordings, composed from short real ones, for what no real recording covers."""
