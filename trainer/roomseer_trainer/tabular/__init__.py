"""`roomseer fit`: a table in, a classifier or a regressor out."""
