#!/bin/sh
# `npm start`: sets up, then runs the demo or the given command in the folder that npm was started in.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd -P)
sh "$root/scripts/setup.sh"
cd "${INIT_CWD:-.}"

# Agents and checks get the user's own tools and npm settings, not those that npm adds for this package.
PATH=$(printf %s "$PATH" | tr : '\n' | grep -vxF "$root/node_modules/.bin" | paste -s -d : -)
# shellcheck disable=SC2046
unset INIT_CWD $(env | sed -nE 's/^(npm_(package_[a-z_]*|lifecycle_[a-z]*|command|config_(local_prefix|loglevel|prefix|omit_lockfile_registry_resolved)))=.*/\1/p')

[ $# -gt 0 ] || set -- demo
exec "$root/bin/autoloop" "$@"
