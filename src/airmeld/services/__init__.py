"""Clients of the data services. Each is a thin description over one HTTP layer and one cache."""
