"""Listings, pictures and notebook displays."""
