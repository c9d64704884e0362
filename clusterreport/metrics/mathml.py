"""Just enough MathML Core to typeset the catalog's formulas.

Every argument is markup from another function here, or tokens with spaces between them.
`n_ij` is a subscript.
"""


def _token(text: str) -> str:
    base, _, index = text.partition("_")
    if index:
        return f"<msub>{_token(base)}<mrow>{''.join(map(_token, index))}</mrow></msub>"
    if text.isdigit():
        return f"<mn>{text}</mn>"
    if text.isalnum():
        return f"<mi>{text}</mi>"
    # Brackets would otherwise grow to the height of the tallest thing in their row.
    return f'<mo stretchy="false">{text}</mo>' if text in "()[]‖" else f"<mo>{text}</mo>"


def row(*parts: str) -> str:
    markup = (
        part if part.startswith("<") else "".join(map(_token, part.split())) for part in parts
    )
    return f"<mrow>{''.join(markup)}</mrow>"


def frac(top: str, bottom: str) -> str:
    return f"<mfrac>{row(top)}{row(bottom)}</mfrac>"


def root(inside: str) -> str:
    return f"<msqrt>{row(inside)}</msqrt>"


def squared(base: str) -> str:
    return f"<msup>{row(base)}<mn>2</mn></msup>"


def over(operator: str, index: str) -> str:
    """Return a sum or a maximum, with what it runs over beneath it."""
    return f"<munder><mo>{operator}</mo>{row(index)}</munder>"


def math(*parts: str) -> str:
    return f'<math display="block">{row(*parts)}</math>'
