# shellcheck shell=bash
# Installs what the other scripts need, on Debian and Ubuntu. They source this
# file from the repository root. Nothing is installed that is there already.

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 2; }
have() { command -v "$1" >/dev/null; }

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif have sudo; then
		sudo "$@"
	else
		die "this needs root, and there is no sudo. Have an administrator run: $*"
	fi
}

apt_install() {
	have apt-get || die "there is no apt-get here. Install your system's equivalent of these and try again: $*"
	say "installing $*"
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300)
	if [ -z "${apt_updated:-}" ]; then
		# One dead third-party source must not stop the install.
		as_root "${apt[@]}" update || say "some package lists could not be updated"
		apt_updated=1
	fi
	as_root "${apt[@]}" install --no-install-recommends "$@" >/dev/null
}

# need COMMAND PACKAGE... installs the packages unless the command exists.
need() { have "$1" || apt_install "${@:2}"; }

need_cc() {
	echo '#include <dlfcn.h>' | "${CC:-gcc}" -E - >/dev/null 2>&1 || apt_install gcc libc6-dev
}

# at_least A B succeeds if version A is B or later.
at_least() { printf '%s\n' "$2" "$1" | sort -C -V; }

# need_go leaves a go command on PATH that can build this module. Any Go will
# do for a start, because every release is also a module.
need_go() {
	local want got
	want=$(sed -n 's/^go //p' go.mod)
	have go || PATH=$PATH:/usr/local/go/bin
	need go golang-go
	if have apt-get && [ ! -s /etc/ssl/certs/ca-certificates.crt ]; then apt_install ca-certificates; fi
	got=$(cd / && GOTOOLCHAIN=local go version | sed 's/^go version go\([0-9.]*\).*/\1/')
	if at_least "$got" "$want"; then
		return
	elif at_least "$got" 1.21; then
		export GOTOOLCHAIN=go$want
	else
		fetch_go "$want"
	fi
}

# fetch_go VERSION does for an old Go what Go 1.21 and later do themselves. The
# go command checks the download against its checksum database.
fetch_go() {
	local root=${XDG_CACHE_HOME:-$HOME/.cache}/mpistalls/go$1 module
	if [ ! -d "$root" ]; then
		say "fetching Go $1 into $root"
		module=golang.org/toolchain@v0.0.1-go$1.$(go env GOHOSTOS)-$(go env GOHOSTARCH)
		(cd / && go mod download "$module") || die "could not fetch Go $1. Install it and try again."
		rm -rf "$root.part"
		mkdir -p "${root%/*}"
		cp -R --no-preserve=mode "$(go env GOMODCACHE)/$module" "$root.part"
		chmod -R +x "$root.part/bin" "$root.part/pkg/tool"
		mv "$root.part" "$root"
	fi
	unset GOROOT
	PATH=$root/bin:$PATH
}

need_an_mpi() {
	have mpirun || have mpiexec || have mpirun.openmpi || have mpirun.mpich || apt_install openmpi-bin
}

# need_both_mpis installs Open MPI and MPICH with their headers. Debian points
# mpirun and mpicc at the one with the higher priority, so the user's is put back.
need_both_mpis() {
	local package group target before missing=()
	local -A chosen=()
	have dpkg-query || return 0
	for package in openmpi-bin libopenmpi-dev mpich libmpich-dev; do
		dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q ' installed$' || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	before=$(which_mpirun)
	while read -r group _ target; do
		case $group in mpi | mpirun | mpi-*) chosen[$group]=$target ;; esac
	done < <(update-alternatives --get-selections)
	apt_install "${missing[@]}"
	for group in "${!chosen[@]}"; do
		if [ "$(readlink "/etc/alternatives/$group")" != "${chosen[$group]}" ]; then
			say "keeping $group at ${chosen[$group]}"
			as_root update-alternatives --quiet --set "$group" "${chosen[$group]}"
		fi
	done
	if [ -n "$before" ] && [ "$(which_mpirun)" != "$before" ]; then
		say "mpirun was $before and is now $(which_mpirun). Put yours before /usr/bin in PATH to get it back."
	fi
}

which_mpirun() {
	hash -r
	if have mpirun; then readlink -f "$(command -v mpirun)"; fi
}

# need_browser installs Chromium. Ubuntu has it only as a snap, which a container cannot run.
need_browser() {
	if [ -n "${MPISTALLS_BROWSER:-}" ] || have chromium || have chromium-browser || have google-chrome; then
		:
	elif ! grep -qis '^ID.*ubuntu' /etc/os-release; then
		apt_install chromium chromium-sandbox # In a chroot or container, a user has no other sandbox.
	elif [ -S /run/snapd.socket ]; then
		as_root snap install chromium
		PATH=$PATH:/snap/bin
	else
		say "Chromium is a snap here, and snapd is not running. The browser tests need chromium or google-chrome on PATH."
	fi
	# A snap has a /tmp of its own, so it would not see the tests' pages.
	if [ -e /snap/bin/chromium ]; then
		export TMPDIR=$HOME/snap/chromium/common/tmp
		mkdir -p "$TMPDIR"
	fi
}

# need_test_programs installs what the tests launch, record and open.
need_test_programs() {
	need_both_mpis
	need_browser
	PATH=$PATH:/usr/sbin
	need ip iproute2
	need g++ g++
	need gfortran gfortran
	need lmp lammps
	/usr/bin/python3 -c 'import mpi4py' 2>/dev/null || apt_install python3-mpi4py
}
