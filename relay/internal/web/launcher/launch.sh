#!/bin/sh
# Holdfast's launcher for Linux and macOS. It downloads the binary for this
# machine, checks its SHA-256 and commit, and pairs it with the relay.
#
#   start.sh    runs it from a temporary folder, and removes it afterwards.
#   install.sh  keeps it in HOLDFAST_INSTALL_DIR (~/.local/bin), on PATH.
set -eu

mode='@MODE@'
relay='@RELAY@'
downloads='@DOWNLOADS@'
commit='@COMMIT@'
binaries='@BINARIES@'

say() { printf '%s\n' "$*" >&2; }
fail() {
	say "holdfast: $*"
	exit 1
}
have() { command -v "$1" >/dev/null 2>&1; }

# Sets name and digest for this machine.
choose() {
	case $(uname -s) in
	Linux) os=linux ;;
	Darwin) os=darwin ;;
	MINGW* | MSYS* | CYGWIN*) fail "on Windows, use $mode.ps1 in PowerShell." ;;
	*) os=$(uname -s) ;;
	esac
	case $(uname -m) in
	x86_64 | amd64) arch=amd64 ;;
	aarch64 | arm64) arch=arm64 ;;
	*) arch=$(uname -m) ;;
	esac
	name=holdfast-$os-$arch
	digest=$(printf '%s\n' "$binaries" | sed -n "s/ $name\$//p")
	[ -n "$digest" ] || fail "$downloads has no binary for $os/$arch.
Build one from the source with \"go build\". A relay offers Windows, Linux and macOS on amd64 and
arm64 when it runs from the container image, or with HOLDFAST_BINARIES set to a release folder."
}

download() {
	if have curl; then
		curl --fail --silent --show-error --location --globoff --retry 2 --output "$2" "$1"
	elif have wget; then
		wget -q -O "$2" "$1"
	else
		fail "downloading needs curl or wget. Install one and try again."
	fi
}

sha256() {
	if have sha256sum; then
		sha256sum
	elif have shasum; then
		shasum -a 256
	else
		fail "checking the download needs sha256sum or shasum. Install one and try again."
	fi
}

# Leaves a checked binary at $program, in a new folder under $1 that is removed
# when the script ends.
fetch() {
	folder=$(mktemp -d "$1/.holdfast-XXXXXX") || fail "cannot write to $1. Set $2 to another folder."
	program=$folder/holdfast

	say "Downloading $downloads/$name"
	download "$downloads/$name" "$program" || fail "the download failed. Check the connection and try again."
	actual=$(sha256 <"$program")
	actual=${actual%% *}
	[ "$actual" = "$digest" ] || fail "the download's SHA-256 is $actual, not $digest.
Nothing was run. Try again; if it happens twice, something is changing the download."

	chmod 755 "$program"
	version=$("$program" version </dev/null) || fail "programs cannot run from $1. Set $2 to another folder."
	case $version in
	*"(commit $commit,"*) say "Checked $version" ;;
	*) fail "expected commit $commit, but the download is $version. Restart or redeploy the relay." ;;
	esac
}

# Under "curl | sh" the standard input is this script, so the program is given
# the terminal instead.
attached() {
	if [ -t 0 ]; then
		"$@"
	elif (exec </dev/tty) 2>/dev/null; then
		"$@" </dev/tty
	else
		"$@" </dev/null
	fi
}

start() {
	[ -n "$relay" ] || fail "name your relay: ... | HOLDFAST_URL=https://relay.example.com sh"
	fetch "${TMPDIR:-/tmp}" TMPDIR
	export HOLDFAST_TEMPORARY=1
	attached "$program" pair "$relay" || exit
	attached "$program" device || exit
}

# Adds the folder $1 to PATH in the start-up file of the user's shell, once.
add_to_path() {
	case :$PATH: in *:"$1":*) return ;; esac
	quoted="'$(printf '%s' "$1" | sed "s/'/'\\\\''/g")'"
	line="export PATH=$quoted:\"\$PATH\""
	case $os:${SHELL:-} in
	*/zsh) profile=${ZDOTDIR:-$HOME}/.zshrc ;;
	*/fish) profile=${XDG_CONFIG_HOME:-$HOME/.config}/fish/conf.d/holdfast.fish line="set -gx PATH $quoted \$PATH" ;;
	linux:*/bash) profile=$HOME/.bashrc ;;
	*/bash) if [ -e "$HOME/.bash_profile" ]; then profile=$HOME/.bash_profile; else profile=$HOME/.profile; fi ;;
	*) profile=$HOME/.profile ;;
	esac
	if grep -qsxF "$line" "$profile" || { mkdir -p "${profile%/*}" && printf '\n# Holdfast\n%s\n' "$line" >>"$profile"; }; then
		say "$profile puts it on PATH from your next terminal or login. For this one, run: $line"
	else
		say "Add this line to your shell's start-up file: $line"
	fi
}

install() {
	target=${HOLDFAST_INSTALL_DIR:-$HOME/.local/bin}
	mkdir -p "$target" || fail "cannot create $target. Set HOLDFAST_INSTALL_DIR to another folder."
	target=$(CDPATH='' cd "$target" && pwd)
	[ ! -d "$target/holdfast" ] || fail "$target/holdfast is a folder. Set HOLDFAST_INSTALL_DIR to another place."
	fetch "$target" HOLDFAST_INSTALL_DIR
	[ ! -e "$target/holdfast" ] || say "Copies that are running keep their version until you restart them."
	# A rename is atomic, and leaves a running copy its old file.
	mv -f "$program" "$target/holdfast"
	say "Installed $target/holdfast"
	add_to_path "$target"
	if [ -n "$relay" ]; then
		attached "$target/holdfast" pair "$relay" || exit
		say 'Next: "holdfast device", or "holdfast autostart on" to start it at every login.'
	else
		say 'Next: "holdfast pair URL" for a relay, or "holdfast connect" for a client on this machine.'
	fi
}

# The braces keep a script that was cut short from doing anything.
{
	folder=
	trap '[ -z "$folder" ] || rm -rf "$folder"' EXIT
	trap 'exit 129' HUP
	trap 'exit 130' INT
	trap 'exit 143' TERM
	relay=${relay:-${HOLDFAST_URL:-}}
	choose
	case $mode in
	start) start ;;
	install) install ;;
	esac
}
