# Shared by the scripts in this folder. They run on macOS's bash 3.2 too.
# shellcheck shell=bash

hack=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/graceguard

say() { echo "$*" >&2; }
die() { say "hack/${0##*/}: $*"; exit 2; }
have() { command -v "$1" >/dev/null; }
sha256() { if have sha256sum; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

# once DIR CMD... runs CMD, which fills DIR, unless that has succeeded before. A second caller waits for the first.
once() {
  local dir=$1; shift
  [[ ! -e $dir/.complete ]] || return 0
  mkdir -p "${dir%/*}"
  (
    if have flock; then flock 9; else perl -e 'flock STDIN, 2 or die $!' <&9; fi
    [[ ! -e $dir/.complete ]] || exit 0
    rm -rf "$dir"
    "$@" >&2 9>&- && touch "$dir/.complete"
  ) 9>>"$dir.lock"
}

# conda DIR PACKAGE...
conda() {
  local dir=$1; shift
  say "Installing $* from conda-forge"
  micromamba create -q -y -p "$dir" --override-channels -c conda-forge "$@"
}
