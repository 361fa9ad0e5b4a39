"""How the OU tasks look. Only `scene` can be imported without loading pygame."""
