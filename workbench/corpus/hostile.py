"""Units that, repeated, make the worst texts for a tokenizer."""

HOSTILE_RUNS = {
    "one letter": "a",
    "CJK without spaces": "的中文字是",
    "marks in mixed order": "\u0301\u0323\u0334\u0345",
    "spaces": " ",
    "indented blank lines": "\n  ",
    "digits": "1",
    "half-finished special tokens": "<mas[MAS<|endoftext|</s",
}
