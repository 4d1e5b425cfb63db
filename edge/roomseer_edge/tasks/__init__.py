"""The things that a device can recognise, a folder for each. `registry` lists them."""
