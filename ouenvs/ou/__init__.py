"""Ornstein–Uhlenbeck networks (Davis, Bramley & Rehder 2020) and their observers."""
