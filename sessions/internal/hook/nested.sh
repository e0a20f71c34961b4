# shellcheck shell=bash disable=SC2016,SC2034,SC2059,SC2154,SC2164,SC2217,SC2317
# Holdfast's hook for a bash, zsh or POSIX shell that it did not start. It comes
# through the terminal and touches no file. Every shell must be able to parse all
# of it, and whole-line comments are dropped before it is sent. The marks' letters
# are quoted because zsh's users have global aliases such as G and M.

# Runs a program, whatever the user's aliases and functions are, and whatever a
# command has done to PATH.
__hfn_path=$PATH
__hfn_use() { if [ "${PATH-}" = "$__hfn_path" ]; then command "$@"; else PATH=$__hfn_path command "$@"; fi; }

__hfn_use stty echo
__hfn_serial=0 __hfn_id=0 __hfn_status='' __hfn_cwd='' __hfn_handed='' __hfn_stopped='' __hfn_muted='' __hfn_trace='' __hfn_trapped='' __hfn_drained='' __hfn_armed=- __hfn_kind=sh
[ -z "${ZSH_VERSION-}" ] || __hfn_kind=zsh
# A read-only PROMPT_COMMAND leaves only what any shell has.
[ -z "${BASH_VERSION-}" ] || ! (unset PROMPT_COMMAND) || __hfn_kind=bash

# Standard input is the terminal even where /dev/tty cannot be opened, as after su.
__hfn_mark() { printf "$__hfn_open%s$__hfn_close${3-}" "$1;$__hfn_serial${2-}" >&0 || printf "$__hfn_open%s$__hfn_close${3-}" "$1;$__hfn_serial${2-}" >/dev/tty; }

__hfn_return() { return "$1"; }

__hfn_decode() { __hfn_text=$(printf %b. "$1") && __hfn_text=${__hfn_text%.}; }
if [ "$(printf -v __hfn_text %b x 2>/dev/null && echo "${__hfn_text-}")" = x ]; then
	__hfn_decode() { printf -v __hfn_text %b "$1"; }
fi

# Takes a command, given its id, 0 and its record; or its id, the number of lines
# to read and the record's size. A record is the folder, a colon and the command.
__hfn_NAME() {
	{ __hfn_previous=$? && __hfn_take "$@"; } 2>/dev/null
	return "$__hfn_previous"
}

__hfn_take() {
	__hfn_NAME='' __hfn_record=$3 __hfn_status=''
	[ "$1" -gt "$__hfn_id" ] || return 0
	if [ "$2" != 0 ]; then
		__hfn_muted=1
		# In line mode sshd would take the record for a password, and answer each write
		# with as much padding. ssh hangs up on a piece of more than 256 KiB.
		__hfn_use stty -echo -icanon min 1 time 0
		__hfn_mark 'G' ";$1"
		__hfn_record=$(__hfn_use head -n "$2" | __hfn_use tr -d ',\n')
		__hfn_use stty echo icanon
		__hfn_muted=''
		[ "${#__hfn_record}" = "$3" ] || __hfn_record=':echo "The command was damaged on its way, and did not run." >&2; __hfn_return 125'
	fi
	case $__hfn_record in
	:*) __hfn_decode "${__hfn_record#?}" ;;
	*) __hfn_enter || return 0 ;;
	esac
	__hfn_id=$1 __hfn_handed=$__hfn_serial __hfn_command=$__hfn_text
	case $__hfn_kind:$__hfn_command in sh:*) ;; *set\ -* | *errexit* | *err_exit*) __hfn_watch_errors ;; esac
	[ -z "$__hfn_trace" ] || __hfn_command="set -x; $__hfn_command"
	__hfn_NAME='eval "$__hfn_command"; { __hfn_end && :; } 2>/dev/null'
	__hfn_mark 'R' ";$1" "$__hfn_after"
}

# Enters the record's folder. After a real move it fails, which puts the command
# off until the user's prompt hooks have seen the new folder.
__hfn_enter() {
	__hfn_decode "${__hfn_record%%:*}"
	__hfn_from=$PWD
	case $__hfn_text in
	\~ | \~/*) __hfn_folder=$HOME${__hfn_text#?} ;;
	/*) __hfn_folder=$__hfn_text ;;
	*) __hfn_folder=./$__hfn_text ;;
	esac
	if ! __hfn_cd "$__hfn_folder"; then
		__hfn_text='__hfn_cd "$__hfn_folder"' # again, to show the error
	elif [ "$PWD" = "$__hfn_from" ]; then
		__hfn_decode "${__hfn_record#*:}"
	else
		# Version managers follow the folder by replacing cd.
		cd "$PWD" </dev/null || :
		OLDPWD=$__hfn_from
		__hfn_mark 'M'
		return 1
	fi
}

__hfn_cd() { if [ "$__hfn_kind" = zsh ]; then builtin cd -q "$1"; else command cd "$1"; fi; }

# Follows a command that was handed over and has run to its end.
__hfn_end() {
	__hfn_status=$?
	__hfn_settle
	__hfn_mark 'E'
	__hfn_drain
	__hfn_arm
	return "$__hfn_status"
}

# Undoes what would harm the next command.
__hfn_settle() {
	case $- in *e*) __hfn_trace='' ;; *x*) __hfn_trace=1 ;; *) [ -z "$__hfn_handed" ] || __hfn_trace='' ;; esac
	set +euvx
	[ -z "$__hfn_trapped" ] || eval 'set +o pipefail; trap - ERR'
	__hfn_handed='' __hfn_trapped='' __hfn_command=''
}

# Gives 0 if typing waits to be read, 1 if none does, and another code if there is
# no telling. dash cannot look without reading, but most machines with it have bash.
__hfn_peek() { __hfn_use bash --norc -pc 'read -t 0'; }
if [ "$__hfn_kind" = bash ] || read -r -t 0 __hfn_text </dev/null 2>/dev/null; then
	__hfn_peek() { read -r -t 0 __hfn_text; }
fi

# Typing that the command left unread, a password above all, must not reach the
# shell. Once some has been seen, more may be on its way.
__hfn_drain() {
	__hfn_unread='' __hfn_tenths=2 __hfn_drained=$__hfn_serial
	if [ "$__hfn_kind" = zsh ]; then
		while read -r -t __hfn_text; do __hfn_unread=$__hfn_unread$__hfn_text.; done
		[ -n "$__hfn_unread" ] || return 0
	else
		__hfn_peek || case $? in 1) return 0 ;; *) __hfn_tenths=0 ;; esac
	fi
	__hfn_modes=$(__hfn_use stty -g) || return 0
	__hfn_use stty -icanon -echo min 0 time "$__hfn_tenths" && __hfn_unread=$__hfn_unread$(__hfn_use cat)
	__hfn_use stty "$__hfn_modes"
	[ -z "$__hfn_unread" ] || __hfn_mark 'U' ";${#__hfn_unread}"
}

# What would end a script ends only the command: exit, and in bash and zsh a
# failure under set -e. An interrupt takes any shell back to its prompt.
__hfn_stop() {
	__hfn_status=$1 __hfn_stopped=$__hfn_serial
	__hfn_settle
	__hfn_mark 'E'
	\kill -INT $$
	__hfn_use sleep 1
}

__hfn_in_shell() { [ "$([ "${PATH-}" = "$__hfn_path" ] || PATH=$__hfn_path && exec sh -c 'echo $PPID')" = $$ ]; }

__hfn_exit() {
	set -- "${1-$?}"
	if [ "$__hfn_handed" = "$__hfn_serial" ] && ! __hfn_only_exit && __hfn_in_shell; then
		{ __hfn_stop $(($1 & 255)); } 2>/dev/null
	else
		# The first is refused if there are stopped jobs.
		\exit "$1"
		\exit "$1"
	fi
}

__hfn_only_exit() { printf '%s' "${__hfn_command#set -x; }" | __hfn_use tr '\n' ' ' | __hfn_use grep -Eq '^ *exit( +[0-9]+)? *;? *$'; }

__hfn_failed() { case $- in *e*) ! __hfn_in_shell || __hfn_stop "$1" ;; esac; }

__hfn_watch_errors() {
	__hfn_trapped=1
	if [ "$__hfn_kind" = bash ]; then
		set -E
		trap '{ __hfn_failed $?; } 2>/dev/null' ERR
	else
		# In zsh, only a trap that is a function leaves $pipestatus alone.
		eval 'TRAPZERR() { { __hfn_failed $? || :; } 2>/dev/null; }'
	fi
}

__hfn_before_prompt() {
	set -- $?
	if [ -z "$__hfn_status" ]; then
		__hfn_status=$1
		__hfn_settle
		__hfn_mark 'E'
	fi
	return "$__hfn_status"
}

# In a POSIX shell this runs in a subshell, and so remembers nothing.
__hfn_prompt() {
	set -- $?
	[ "$__hfn_kind" != sh ] || [ "$__hfn_stopped" = "$__hfn_serial" ] || __hfn_status=''
	__hfn_status=${__hfn_status:-$1} __hfn_place=''
	[ -z "$__hfn_muted" ] || __hfn_use stty echo icanon
	if [ "$PWD" != "$__hfn_cwd" ]; then
		case $PWD in *[!A-Za-z0-9/._-]*) __hfn_place=- ;; *) __hfn_place=$PWD ;; esac
		[ "${#PWD}" -le "$__hfn_limit" ] || __hfn_place=-
	fi
	if [ "$__hfn_place" = - ]; then
		[ "$__hfn_kind" != sh ] || __hfn_mark 'E'
		(
			unset IFS
			for __hfn_text in $(printf %s "$PWD" | __hfn_use od -An -v -tx1 | __hfn_use tr -d ' '); do __hfn_mark 'F' ";$__hfn_text"; done
		)
	fi
	[ "$__hfn_kind" != sh ] || [ "$__hfn_drained" = "$__hfn_serial" ] || ! __hfn_peek || __hfn_mark 'W'
	__hfn_serial=$((__hfn_serial + 1))
	__hfn_mark 'D' ";$__hfn_status;$__hfn_id;$__hfn_place"
	__hfn_cwd=$PWD __hfn_status='' __hfn_muted=''
	__hfn_set_prompts
}

# The prompts are composed from these, so that a listing of variables holds no mark.
__hfn_head=$(printf "$__hfn_open") __hfn_tail=$(printf "$__hfn_close")
__hfn_first=${__hfn_head%????????} __hfn_second=${__hfn_head#"$__hfn_first"} __hfn_head=''

case $__hfn_kind in
bash)
	eval '
	__hfn_arm() {
		local IFS=$'"'\n'"'
		local steps="${PROMPT_COMMAND[*]-}" first="{ __hfn_before_prompt && :; } 2>/dev/null" last="{ __hfn_prompt; } 2>/dev/null"
		export HISTFILE=/dev/null
		[[ $steps != "$__hfn_armed" ]] || return 0
		steps=${steps//"$first"/:} && steps=${steps//"$last"/:}
		unset PROMPT_COMMAND
		PROMPT_COMMAND=$first$IFS$steps$IFS$last __hfn_armed=$PROMPT_COMMAND
	}'
	__hfn_set_prompts() {
		set -- "${__hfn_unseen:+\\[}$__hfn_first\${__hfn_second}" ";$__hfn_serial$__hfn_tail${__hfn_unseen:+\\]}"
		export -n PS1="${1}A$2\\u@\\h:\\w\\\$ ${1}B$2" PS2="${1}P$2> "
		[ "${PS0-}" = "$__hfn_ps0" ] || export -n PS0="$__hfn_ps0"
	}
	__hfn_ps0=$__hfn_first'${__hfn_second}C;${__hfn_serial}'$__hfn_tail$__hfn_after
	shopt -s expand_aliases promptvars
	set +H
	# These two keys clear the line before a trigger, and must do nothing else.
	for __hfn_text in emacs vi-insert; do bind -m "$__hfn_text" '"\C-e": end-of-line' '"\C-u": unix-line-discard'; done
	case $BASH_VERSION in [123].* | 4.[0123].*) ;; *) __hfn_mark 'I' ';t' ;; esac
	;;
zsh)
	eval '
	__hfn_arm() {
		HISTFILE= SAVEHIST=0
		unsetopt prompt_sp prompt_cr correct correct_all bang_hist
		setopt prompt_percent interactive_comments no_check_jobs
		precmd_functions=(__hfn_first_step ${precmd_functions:#__hfn_*} __hfn_last_step)
		preexec_functions=(${preexec_functions:#__hfn_*} __hfn_typed)
	}'
	__hfn_first_step() { { __hfn_before_prompt || :; } 2>/dev/null; }
	__hfn_last_step() { { __hfn_prompt; } 2>/dev/null; }
	__hfn_typed() { __hfn_mark 'C' '' "$__hfn_after"; }
	__hfn_set_prompts() {
		__hfn_in='' __hfn_out=''
		[ -z "$__hfn_unseen" ] || __hfn_in='%{' __hfn_out='%}'
		set -- "$__hfn_in$__hfn_first%{%}$__hfn_second" ";$__hfn_serial$__hfn_tail$__hfn_out"
		typeset -g +x PS1="${1}A$2%n@%m:%~%# ${1}B$2" PS2="${1}P$2> " RPS1='' RPS2=''
	}
	for __hfn_text in main emacs viins; do bindkey -M "$__hfn_text" '^E' end-of-line '^U' kill-whole-line; done
	__hfn_mark 'I' ';t'
	;;
*)
	__hfn_arm() {
		unset PS1 PS2
		PS1='$({ __hfn_prompt; } 2>/dev/null)$ $__hfn_first${__hfn_second}B;$((__hfn_serial += 1))$__hfn_tail'
		PS2='$__hfn_first${__hfn_second}P;$__hfn_serial$__hfn_tail> '
	}
	__hfn_set_prompts() { __hfn_mark 'A'; }
	;;
esac
alias exit=__hfn_exit
(unset TMOUT) && unset TMOUT
set +eu
__hfn_mark 'I' ";u$(printf %.40s "$(id -un 2>/dev/null || id -u)")"
__hfn_mark 'I' ";h$(printf %.40s "$(uname -n)")"
__hfn_arm
