#!/bin/bash
# shellcheck disable=all
# Commands in strings, and a list of what each platform lacks.
: "${LIBRARY:=$(cd "$(dirname "$0")/.." && pwd)}"
: ${MODES:=$LIBRARY/modes}
: ${XML_LOG_DIR:=/logs}
mkdir -p "$XML_LOG_DIR"
source "$(dirname "${BASH_SOURCE[0]}")/functions.sh"
FAIL=0

export T_FLAGS="$T_FLAGS --deterministic"
[ "$PLATFORM" = ascend ] && export T_FUSED=0
NOT_ON_METAX=("$LIBRARY/tests/test_ops.py" "$LIBRARY/tests/test_gone.py")

step "$LIBRARY/tests/test_ops.py" \
  "T_JIT=0 pytest -v --junitxml=$XML_LOG_DIR/ops.xml $LIBRARY/tests/test_ops.py -k \"not (two or three)\""
step "$LIBRARY/tests/debug/test_ops.py" \
  "python3 -m pytest -v --junitxml=$XML_LOG_DIR/debug_ops.xml $LIBRARY/tests/debug/test_ops.py --mode=$MODES"

case "${PLATFORM:-nvidia}" in
  nvidia | amd) check_tensor_cores "$T_FLAGS" || FAIL=1 ;;
  ascend) check_cube --platform "$PLATFORM" || FAIL=1 ;;
esac
exit $FAIL
