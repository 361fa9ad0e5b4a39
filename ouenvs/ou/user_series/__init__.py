"""The links in a user's own time series, in the paper's form where the series bears it out."""
