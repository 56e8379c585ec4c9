"""The library's interface. Each command is one call into it, and each option a keyword of the same name."""
