"""What the camera is allowed to see, and whether it can."""
