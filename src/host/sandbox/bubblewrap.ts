/**
 * Linux's sandbox. It has mounts of its own and nothing else: with the machine's process ids, session and network,
 * signals, the search for leftovers and loopback work as they do outside.
 */
import { namesIn } from "../files.js";
import type { Argv } from "../supervisor.js";
import type { Policy, Rule } from "./policy.js";

/** Besides the basic devices, tests may need these, for graphics cards and virtual machines. */
const DEVICES = /^(?:dri|kfd|kvm|dxg|nvidia.*)$/;

/** Root keeps what it needs to work in another user's files, as in a container. None of it lifts a read-only mount. */
const OF_ROOT = ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_SETUID", "CAP_SETGID", "CAP_NET_BIND_SERVICE"];

/**
 * A mount cannot guard a name that does not exist, so a shell outside takes away what appears under one. It takes
 * the number of those paths, the paths, then the command. The trap lets it do so when the command is ended, too.
 */
const SWEEPER = `trap : TERM INT HUP PIPE
(shift $(($1 + 1)); exec "$@"); code=$? left=$1
while [ $((left -= 1)) -ge 0 ]; do
  shift
  if [ -e "$1" ] || [ -L "$1" ]; then
    command -p mv -f "$1" "$1.refused-$$"; printf '%s: Read-only file system (moved aside by the sandbox)\\n' "$1" >&2
  fi
done
exit $code`;

const mount = ({ path, access, standIn = path }: Rule) =>
  access === "none" ? ["--tmpfs", path] : [access === "write" ? "--bind-try" : "--ro-bind-try", standIn, path];

export function inBubblewrap(program: string, { rules, pinned, absent }: Policy, argv: Argv): Argv {
  const devices = namesIn("/dev").flatMap((name) => (DEVICES.test(name) ? `/dev/${name}` : []));
  const inDev = rules.filter(({ path }) => path.startsWith("/dev/"));
  const confined: Argv = [
    program,
    ...["--ro-bind", "/", "/"],
    // A mount point cannot be renamed, even once it is covered. Left on top, it would break links and renames across it.
    ...pinned.flatMap((folder) => ["--tmpfs", folder]),
    ...rules.flatMap(mount),
    ...["--proc", "/proc", "--dev", "/dev", ...devices.flatMap((path) => ["--dev-bind", path, path])],
    ...inDev.flatMap(mount),
    ...rules.flatMap(({ path, access }) => (access === "none" ? ["--remount-ro", path] : [])),
    ...["--cap-drop", "ALL"],
    ...(process.getuid?.() === 0 ? OF_ROOT.flatMap((name) => ["--cap-add", name]) : []),
    // Through a shell, so that a missing program still exits with 127.
    ...["--", "/bin/sh", "-c", 'exec "$@"', "sh", ...argv],
  ];
  return absent.length > 0 ? ["/bin/sh", "-c", SWEEPER, "sh", `${absent.length}`, ...absent, ...confined] : confined;
}
