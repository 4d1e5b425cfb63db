"""A local web page over the site's broker and a history of its rooms."""
