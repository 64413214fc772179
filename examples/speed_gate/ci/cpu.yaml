overrides:
  - tests: ["//:transpose_speed::BM_Transpose/512"]
    tolerance: 5%
