"""`roomseer fit`: a table in, a classifier out."""
