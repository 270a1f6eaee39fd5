#!/bin/sh
# autoloop for @PLATFORM@. Its first run unpacks the archive that follows this script, and every run starts what it held.

refuse() {
  printf 'autoloop: %s\n%s\n' "$1" "$2" >&2
  exit 2
}

# A subshell, so that its traps and variables end with it.
unpack() (
  PATH=${PATH:+$PATH:}/usr/bin:/bin
  mkdir -p "$1" && part=$(mktemp -d "$1/.part.XXXXXX") ||
    refuse "Cannot write to $1." "Set XDG_DATA_HOME to a folder of your own."
  trap 'rm -rf "$part"' EXIT
  trap 'exit 2' HUP INT TERM
  tail -n +@FIRST_LINE@ <"$0" | tar -xzof - -C "$part" ||
    refuse "Cannot unpack $0 into $1." "It needs tar, gzip and 200 MB there. If it has them, download it again."
  "$part/package/bin/autoloop" --version >/dev/null </dev/null ||
    refuse "This file is for @PLATFORM@, and does not run in $1 on $(uname -sm)." \
      "Get the one for this machine, or set XDG_DATA_HOME to a folder where programs may run."
  mv "$part/package" "$part/@BUILD@"
  # Whole or not at all. Of two first runs at once, the later fails here and uses the other's.
  mv "$part/@BUILD@" "$1/" 2>/dev/null || [ -x "$1/@BUILD@/bin/autoloop" ] ||
    refuse "$1/@BUILD@ is damaged." "Remove that folder, and run this again."
)

# Not a cache: services and parked runs name files in it, and a sandboxed agent may write to caches.
case ${XDG_DATA_HOME-} in
/*) autoloop_builds=$XDG_DATA_HOME/autoloop ;;
*)
  [ -n "${HOME-}" ] || refuse "HOME is not set." "Set it, or XDG_DATA_HOME."
  autoloop_builds=$HOME/.local/share/autoloop
  ;;
esac
[ -x "$autoloop_builds/@BUILD@/bin/autoloop" ] || unpack "$autoloop_builds" || exit 2
exec "$autoloop_builds/@BUILD@/bin/autoloop" "$@"
