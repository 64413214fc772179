# shellcheck shell=bash disable=SC2154
# Cross-builds for 64-bit Arm.

# Unpacks the distribution's Arm libraries into a folder: some cannot be installed beside the host's.
need_arm_libraries() {
  local folder=$tools/arm64 package packages
  read -r -a packages < <(sed -n "s/^arm-libraries //p" "$root/tools/dev/packages.txt")
  [[ -e $folder/complete && $(<"$folder/complete") == "${packages[*]}" ]] && return
  say "unpacking ${packages[*]} for Arm into $folder"
  mkdir -p "$folder/lists/partial"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::Cache=$folder"
    -o "Dir::State::Lists=$folder/lists" -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update >&2
  (cd "$folder" && "${apt[@]}" download "${packages[@]}") ||
    die "apt's sources have no arm64 packages; on Ubuntu, add its ports archive to them"
  for package in "$folder"/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  echo "${packages[*]}" >"$folder/complete"
}

# Bazel, in an output base of its own so that the host's build stays.
arm_bazel() {
  # Bazel has the compiler look for the linker beside itself, where /usr/bin has the host's.
  ln -sf "$(command -v aarch64-linux-gnu-gcc)" "$tools/arm64"
  "$BAZEL" --output_base="$tools/arm64/output-$(sha256sum <<<"$root" | cut -c-8)" --max_idle_secs=10 "$1" \
    --repo_env=CC="$tools/arm64/aarch64-linux-gnu-gcc" --repo_env=CUDA_HOME= --symlink_prefix=bazel-arm- \
    --repo_env=PROCTOR_SHFMT="$tools/arm64/usr/bin/shfmt" \
    --repo_env=PROCTOR_LIBRARY_DIR="$tools/arm64/usr/lib/aarch64-linux-gnu" "${@:2}"
}
