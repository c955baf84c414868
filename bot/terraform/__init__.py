"""HCL, addresses, module sources and plans. Knows nothing of migrations."""
