"""What a check returns."""

Answer = tuple[bool | None, str]
"""Whether the condition holds, or None where the data can't tell; and the evidence in words."""
