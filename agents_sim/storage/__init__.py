"""Run folders: what is written to disk, and how it is read back."""
