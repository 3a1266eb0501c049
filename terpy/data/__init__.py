"""Examples, pools, tables and saved models: files in, arrays out."""
