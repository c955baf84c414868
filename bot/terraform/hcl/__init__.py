"""Reading and editing HCL."""
