#!/bin/bash
# shellcheck disable=all
# What only a run can tell: programs' output, files, and the caller's switches.
fail() {
  echo "$1"
  exit 1
}

export T_FIRST=1
source sdk/set_env.sh
count=$(printf 'a\nb\n' | head -n "${LINES_TO_TAKE:-2}" | wc -l)
export T_THREADS=$((count * 4))
if [ "$count" -ge 2 ]; then
  check ranks "$count" || FAIL=1
  mode=many
else
  check alone || FAIL=1
fi
[ -n "$SLOW" ] && options="--slow --repeat 2"
check always $options "--mode=${mode:-one}"

if [ -z "$QUICK" ]; then
  pytest tests/test_ops.py::test_one -x || FAIL=1
fi

if [ ! -f "$XML_LOG_DIR/inputs" ]; then
  mkdir -p "$XML_LOG_DIR"
  echo "$count" >"$XML_LOG_DIR/inputs" || fail "no inputs"
fi
grep -q . "$XML_LOG_DIR/inputs" || fail "the inputs are empty"
T_ONCE=1 gen_inputs first >/dev/null
gen_inputs second >/dev/null
check inputs
exit ${FAIL:-0}
