#!/bin/bash
# shellcheck disable=all
# One call for each part of Bash that decides a test's words.
set -eo pipefail

flags=(-a "b c" '')
flags+=(--last)
check "${flags[@]}" "${flags[*]}" ${#flags[@]} "${flags[1]}" "${flags[@]:2:1}" "${none[@]}" "$@"
declare -A sizes=([small]=1 [large]=64)
for size in "${!sizes[@]}"; do check "$size" $((sizes[$size] > 2 ? 1 : 0)) "${sizes[$size]}"; done

file=tests/unit/test_ops.tar.py
check "${file##*/}" "${file%.*}" "${file%%.*}" "${file#*/}" "${file//[.\/]/_}" "${file:6:4}" "${file^^}" ${#file}
check "$(basename "$file" .py)" "$(dirname "$file")" $(seq 2 4) x{a,b{1..2}} $'a\tb' "$(printf '%s-%d' a 1)"
check '$HOME' "a\"b" \$x "\\" '${X}' "${unset_here:+no}" "${file:+"yes it" is}" ${file:+two words}

for ((rank = 0; rank < 4; rank++)); do
  ((rank % 2)) && continue
  T_RANK=$rank check rank
done
count=0
while [[ ! $count -ge 2 && -n $file || $count == 7 ]]; do
  count=$((count + 1))
  check count $count
done
IFS=, read -ra types <<<"fp16,bf16"
for type in "${types[@]}"; do
  for layout in row column; do
    [[ $type-$layout =~ ^bf([0-9]+)-c ]] && break 2
    check "$type" $layout
  done
done

with_level() {
  local level=$1
  shift
  T_LEVEL=$level "$@"
}
with_level 2 check level "x y"

export T_KEPT=1 T_DROPPED=1
unset T_DROPPED T_CALLER
(cd tests && export T_INNER=1 && check inner)
pushd tests/debug >/dev/null
env -u T_KEPT T_ENV=1 timeout 5m check pushed
popd >/dev/null

export T_PATH=first:${T_PATH:-}
T_BOTH="$T_PATH" check "$T_PATH" $MORE_WORDS "${LEVEL:-${OTHER_LEVEL:-1}}"
if [ -z "$DEVICES" ]; then DEVICES=2; fi
check devices "$DEVICES" 2>&1 | tee /dev/null
check background &
wait $!
