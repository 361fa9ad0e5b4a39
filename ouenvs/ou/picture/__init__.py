"""How the OU tasks look. Only `scene` and `diagram` can be imported without loading pygame."""
