# shellcheck shell=bash disable=SC2154
# Finds or installs the pinned Bazel, and wraps it so that it needs no network.

bazel_version=$(<"$root/.bazelversion")

# The words that run the Bazel in a conda prefix. Its own wrapper splits arguments at spaces.
conda_bazel() {
  printf 'env JAVA_HOME=%q %q --output_user_root=%q' "$1/lib/jvm" "$1/bin/bazel-real" "$1/share/bazel"
}

# Prints the words that run the pinned Bazel.
find_bazel() {
  local on_path prefix=$tools/bazel-$bazel_version release checksum
  on_path=$(realpath -q "$(command -v bazel)") || true
  if [[ -n $on_path && $on_path != "$(realpath -m "$BAZEL")" &&
    $("$on_path" --version 2>/dev/null) =~ ^"bazel $bazel_version"($|[^0-9]) ]]; then
    if [[ -x $on_path-real && -d ${on_path%/bin/bazel}/conda-meta ]]; then
      conda_bazel "${on_path%/bin/bazel}"
    else
      printf '%q' "$on_path"
    fi
  elif [[ -x $prefix/bin/bazel-real ]] ||
    { find_conda >/dev/null && conda_install "$prefix" "bazel=$bazel_version" 'openjdk>=21'; }; then
    conda_bazel "$prefix"
  else
    release=bazel-$bazel_version-linux-$(uname -m | sed s/aarch64/arm64/)
    checksum=$(awk -v name="$release" '$2 == name { print $1 }' "$root/tools/dev/checksums.txt")
    [[ -n $checksum ]] || die "no checksum is known for $release; put that Bazel on PATH"
    [[ -x $tools/$release ]] ||
      download "${BAZELISK_BASE_URL:-https://github.com/bazelbuild/bazel/releases/download}/$bazel_version/$release" \
        "$checksum" "$tools/$release"
    printf '%q' "$tools/$release"
  fi
}

# Bazel 7 would download three repositories before it builds anything.
write_offline_settings() {
  local python=$tools/offline/rules_python rule
  mkdir -p "$python/python"
  touch "$python/WORKSPACE" "$python/python/BUILD"
  for rule in py_binary py_library py_test; do
    echo "$rule = native.$rule"
  done >"$python/python/defs.bzl"
  cat >"$tools/offline/bazelrc" <<RC
common --noenable_bzlmod
common --override_repository=rules_cc=/usr/share/bazel/rules/cc
common --override_repository=bazel_skylib=/usr/share/bazel/tools/skylib
common "--override_repository=rules_python=$python"
RC
  # Without Debian's copies, Bazel has to download them after all.
  [[ -d /usr/share/bazel/rules/cc ]] || : >"$tools/offline/bazelrc"
}

# Exports $BAZEL.
need_bazel() {
  local words
  export BAZEL=$tools/bin/bazel
  [[ -x $BAZEL && $("$BAZEL" --version 2>/dev/null) == "bazel $bazel_version"* ]] && return
  words=$(find_bazel) || exit 2
  write_offline_settings
  mkdir -p "$tools/bin"
  cat >"$BAZEL" <<WRAPPER
#!/bin/bash
[[ \$* == --version ]] && exec ${words% --output_user_root=*} --version
exec $words --bazelrc=$(printf %q "$tools/offline/bazelrc") "\$@"
WRAPPER
  chmod +x "$BAZEL"
}
