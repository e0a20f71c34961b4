# shellcheck shell=sh
# Waits for the end of its input, then ends every process that carries the mark $1.
# If $spare is set, it leaves tmux and screen servers and what they started, and
# prints "spared PID NAME" for each server.
mark=$1
[ -n "$mark" ] || exit 2
trap '' HUP INT PIPE TERM
read -r _

marked() {
	if [ -r /proc/self/limits ]; then
		grep -lsE "^Max file locks +$mark |PTY_TREE_ID=$mark" /proc/[0-9]*/limits /proc/[0-9]*/environ | cut -d/ -f3 | sort -u
	else
		# shellcheck disable=SC2009 # pgrep cannot see environments.
		ps -axEww -o pid= -o command= | grep "PTY_TREE_I[D]=$mark" | awk '{print $1}'
	fi
}

# Sets $parent, and $server if the process $1 is one. A client has a terminal.
describe() {
	parent=0 terminal='' name='' server=''
	if [ -r /proc/self/limits ]; then
		read -r line 2>/dev/null <"/proc/$1/stat" || return 0
		name=${line#*\(} && name=${name%\)*}
		# shellcheck disable=SC2086 # One word for each field.
		set -- ${line##*\)}
		parent=$2 terminal=$5
	else
		# shellcheck disable=SC2046 # One word for each field.
		set -- $(ps -o ppid= -o tty= -o ucomm= -p "$1")
		parent=${1:-0} terminal=${2#\?\?} name=$3
	fi
	case ${terminal:-0}:$name in
	0:tmux | '0:tmux: server') server='tmux server' ;;
	0:screen | 0:SCREEN) server='screen server' ;;
	esac
}

started_in_server() {
	{ tr '\0' '\n' <"/proc/$1/environ" || ps -Eww -o command= -p "$1" | tr ' ' '\n'; } 2>/dev/null | grep -v =/dev/null/ | grep -qE '^(TMUX=/|STY=)' && return
	parent=$1
	while case $everyone in *" $parent "*) describe "$parent" ;; *) false ;; esac do
		[ -z "$server" ] || return 0
	done
	return 1
}

servers=
for pid in ${spare:+$(marked)}; do
	describe "$pid"
	[ -z "$server" ] || { servers=1 && echo "spared $pid $server"; }
done
echo reported

unspared() {
	everyone=" $(marked | tr '\n' ' ')"
	for pid in $everyone; do
		grep -qs '^State:.Z' "/proc/$pid/status" && [ "$(echo "/proc/$pid/task/"*)" = "/proc/$pid/task/$pid" ] && continue # a zombie
		[ -n "$servers" ] && started_in_server "$pid" || echo "$pid"
	done
}

for signal in HUP TERM 0 0 0 KILL KILL KILL KILL KILL; do
	# A scan misses a process that is being forked as its parent exits, which a daemon does twice.
	for _ in 1 2 3; do
		pids=$(unspared)
		[ -z "$pids" ] || break
	done
	[ -n "$pids" ] || exit 0
	# shellcheck disable=SC2086 # One word for each process.
	kill -s "$signal" $pids 2>/dev/null
	sleep 0.1
done
[ -z "$(unspared)" ]
