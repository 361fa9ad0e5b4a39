"""Reading users' tables, and finding which series predict which."""
