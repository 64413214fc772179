# shellcheck shell=bash disable=SC2154
# Installs the distribution's packages, conda-forge's programs and the virtualenv.

say() { echo "dev: $*" >&2; }

die() {
  say "$*"
  exit 2
}

# need_packages GROUP...: the groups of packages.txt.
need_packages() {
  local group package wanted=() missing=() as_root=()
  for group; do
    read -r -a wanted -d '' < <(sed -n "s/^$group //p" "$root/tools/dev/packages.txt") || true
    if ! command -v apt-get >/dev/null; then
      say "this is not Debian or Ubuntu; install the equivalents of: ${wanted[*]}"
      continue
    fi
    for package in "${wanted[@]}"; do
      [[ -e /var/lib/dpkg/info/$package.list ]] || compgen -G "/var/lib/dpkg/info/$package:*.list" >/dev/null ||
        missing+=("$package")
    done
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install them; as root, run: apt-get install ${missing[*]}"
}

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# conda_install FOLDER PACKAGE...
conda_install() {
  say "installing ${*:2} from conda-forge into $1"
  "$(find_conda)" create -q -y -p "$1" --override-channels -c conda-forge "${@:2}" >&2
}

# download URL SHA256 FILE
download() {
  say "downloading $1"
  mkdir -p "$(dirname "$3")"
  curl --fail --silent --show-error --location --output "$3.part" "$1" ||
    die "could not download it; put it on PATH, or install micromamba"
  if ! sha256sum --check --status <<<"$2  $3.part"; then
    rm "$3.part"
    die "$1 does not have the checksum $2"
  fi
  chmod +x "$3.part"
  mv "$3.part" "$3"
}

# need_python_packages REQUIREMENTS...: also puts the virtualenv first on PATH.
need_python_packages() {
  local file stamp
  if [[ ! -x $venv/bin/pip ]]; then
    say "creating a virtualenv in $venv"
    python3 -m venv "$venv"
  fi
  for file; do
    stamp=$venv/installed-$(sha256sum <"$file" | cut -c-16)
    [[ -e $stamp ]] && continue
    say "installing the Python packages of $file"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$file" >&2
    touch "$stamp"
  done
  export PATH=$venv/bin:$PATH
}
