# shellcheck shell=bash disable=SC2034
# What the scripts of this folder share. Each tool is installed only if it is missing.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
tools=${ISOGFX_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/isogfx-ci}
cross_rust=$(realpath -m "$tools-cross")
cross_target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}/platforms")

# The commands that run a program for another platform. Wine's own Vulkan loader leads to this system's
# drivers, so it is turned off, as are the installers of Mono and Gecko.
qemu=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
wine=(env WINEPREFIX="$cross_target/wine" WINEPATH="$cross_target/dlls" WINEDEBUG=-all
  WINEDLLOVERRIDES='vulkan-1=n;mscoree=;mshtml=' wine)

usage() {
  sed -n 's/^# \(usage.*\)/\1/p' "$0" >&2
  exit 2
}

step() {
  printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
  "$@"
}

debian_install() {
  local as_root=()
  ! dpkg -s "$@" >/dev/null 2>&1 || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@"
}

# A second Rust, since rustup cannot add targets on every machine, and the linters of scripts.
install_cross_rust() {
  [ -x "$cross_rust/bin/cargo" ] || micromamba create -y -q -p "$cross_rust" -c conda-forge \
    rust=1.96 rust-src rust-std-{wasm32-unknown-unknown,aarch64-apple-darwin,x86_64-pc-windows-msvc} \
    actionlint shellcheck
}
