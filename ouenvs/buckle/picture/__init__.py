"""How the BUCKLE tasks look. Only `scene` can be imported without loading pygame."""
