"""How a byte-level vocabulary spells bytes: each as one printable character."""

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]

CHARACTERS = [chr(256 + _OTHERS.index(byte) if byte in _OTHERS else byte) for byte in range(256)]
_BYTES = {character: byte for byte, character in enumerate(CHARACTERS)}


def bytes_of(token: str) -> bytes:
    """A token with any other character in it stands for its own UTF-8.

    >>> bytes_of("ĠÃ©").decode(), bytes_of("é ü").decode()
    (' é', 'é ü')
    """
    try:
        return bytes(map(_BYTES.__getitem__, token))
    except KeyError:
        return token.encode()
