"""Files, cameras and microphones, as timestamped frames and samples."""
