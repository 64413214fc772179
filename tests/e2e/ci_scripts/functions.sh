# shellcheck disable=all
is_listed() {
  local path
  [[ $PLATFORM == metax ]] || return 1
  for path in "${NOT_ON_METAX[@]}"; do
    if [ "$1" = "$path" ]; then return 0; fi
  done
  return 1
}

step() {
  if is_listed "$1"; then
    echo "skipping $1"
    return
  fi
  eval "$2" || FAIL=1
}
