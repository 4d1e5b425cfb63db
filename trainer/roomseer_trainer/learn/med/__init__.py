"""Maximum entropy discrimination (Jaakkola, Meila and Jebara).

MED finds the distribution over models and margins that is nearest its prior, among those under which each
training row's expected score clears its expected margin. With a multiplier for each such constraint, it
maximises -log Z(multipliers), which is concave. Predictions come from the expected score.
"""
