"""All that is stored or sent. Keys and words here are released formats: rename a field with `field(name=...)`."""
