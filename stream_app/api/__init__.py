"""The Python API: data frames in and out, over the same code as the commands."""
