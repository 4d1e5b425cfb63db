"""Statistics that a device keeps for retraining, if its site has chosen so."""
