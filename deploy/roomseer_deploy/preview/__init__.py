"""`preview ROOM`: a room's picture over SSH, and a page on which its zones and masks are placed."""
