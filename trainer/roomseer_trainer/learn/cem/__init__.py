"""Conditional EM (Jebara and Pentland): mixtures fitted to p(answer | features) rather than to both."""
