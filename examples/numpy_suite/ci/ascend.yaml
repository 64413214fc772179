# An illustration: the reasons are made up, and these cases pass on a CPU.
skips:
  - reason: Long double is not ported
    tests:
      - numpy/fft/tests/test_pocketfft.py::*[*longdouble*]
      - re:numpy/linalg/.*::TestCholesky::.*
  - reason: Chebyshev kernels are not ported
    until: 2027-06-01
    tests: [numpy/polynomial/tests/test_chebyshev.py]
