skips:
  - reason: Debug hooks are not ported to MetaX
    tests:
      - tests/debug/test_sanity.py
      - tests/test_sanity.py
  - reason: Attention is not ported to MetaX
    tests:
      - tests/test_numerics.py
