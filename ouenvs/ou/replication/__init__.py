"""The results of Davis, Bramley & Rehder (2020), from their data."""
