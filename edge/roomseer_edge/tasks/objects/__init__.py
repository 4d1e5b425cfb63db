"""Objects that the device has been shown, after DyPERS (Jebara, Schiele, Oliver and Pentland)."""
