"""The language: parsing, checking, printing and the reference interpreter. No torch here."""
