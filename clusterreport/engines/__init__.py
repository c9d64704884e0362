"""The only code that scans rows, and the types that it reduces them to."""
