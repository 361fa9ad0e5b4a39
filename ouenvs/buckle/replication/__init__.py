"""The two experiments of Luhmann & Ahn (2006), simulated."""
