# shellcheck shell=bash disable=SC2016,SC2043,SC2034,SC2154,SC2317
# What ends a script ends only the command here: exit, and a failure under
# set -e. The hook's ERR and EXIT traps are wrapped around the user's own.
#
# Every return here names its status: in a trap, a bare one gives the status
# from before the trap.

# __hf_on_exit is the user's EXIT trap, and __hf_kept is the one that was there
# before this command. __hf_errtrace stands for the user's set -E, since the
# real option is always on.
__hf_on_exit='' __hf_kept='' __hf_exit_set='' __hf_errtrace='' __hf_err_depth=0 __hf_exiting='' __hf_leaving='' __hf_unmute=''
__hf_exit_head='{ __hf_note_exit "$?" && :; } 2>/dev/null'$'\n' __hf_exit_tail=$'\n__hf_restart'
__hf_err_tail='if { __hf_failed "$_"; } 2>/dev/null; then __hf_stop; fi'

__hf_in_shell() { [[ $BASH_SUBSHELL == 0 && ${BASHPID-$$} == "$$" ]]; }

exit() {
	if { __hf_ends_command "$?"; } 2>/dev/null; then
		# A trap that a script has left behind can go off in one of the user's prompt hooks.
		((__hf_prompting == 0)) || return 0
		(($# == 0)) || { __hf_code=0 && (builtin exit "$@"); } || __hf_code=$?
		__hf_stop
	fi
	# Without -e, the EXIT trap does not take this for an error.
	builtin set +e -- "${@:-$__hf_code}"
	builtin exit "$@" || builtin exit "$@" # the first is refused if a job is stopped
}

# Succeeds unless exit is all of the command, or no command is running.
__hf_ends_command() {
	local only=$'^[[:space:]]*exit([[:blank:]]+[^;&|\n]*)?;?[[:blank:]]*(#[^\n]*)?[[:space:]]*$' __hf_line=${__hf_command-}
	__hf_code=$1
	[[ ${__hf_handed-0}${__hf_typed-0} != 00 && -z $__hf_leaving ]] && __hf_in_shell || return 1
	((__hf_handed)) || __hf_latest_line
	[[ ! ${__hf_line#builtin set -x; } =~ $only ]] || return 1
	((__hf_prompting == 0)) || return 0
	__hf_status=$1
	__hf_restore
}

# Succeeds if set -e ends the command at this failure.
__hf_failed() {
	[[ $- == *e* && $__hf_prompting == 0 && -z $__hf_leaving ]] && __hf_in_shell || return 1
	__hf_status=$__hf_code
	__hf_restore
}

# Ends the command with __hf_code, after any EXIT trap that it has set.
__hf_stop() {
	local __hf_action
	__hf_status=$__hf_code
	__hf_guard
	if [[ $__hf_on_exit != "$__hf_kept" || $__hf_exit_set ]]; then
		__hf_action=$__hf_on_exit __hf_exit_set=''
		[[ $__hf_action != "$__hf_kept" ]] || __hf_kept=''
		builtin trap -- "$__hf_kept" EXIT
		__hf_guard
		__hf_return "$__hf_status" && :
		builtin eval -- "$__hf_action"
	fi
	__hf_finish 2>/dev/null
	if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then
		# These versions run the INT trap on the way out, so it is muted. And if a
		# trap called this, they take it to be running until another one has run.
		__hf_read_trap INT
		__hf_unmute="builtin trap : URG; builtin kill -URG $$; :; builtin trap - URG" __hf_stale=${__hf_stale:-traps}
		if [[ $__hf_found ]]; then
			builtin printf -v __hf_unmute '%s; builtin trap -- %q INT' "$__hf_unmute" "$__hf_found"
			builtin trap : INT
		fi
	fi
	# After this error, bash leaves every function, eval, sourced file and trap,
	# and returns to its prompt, as after Ctrl-C. No trap can prevent that.
	for __hf_action in 1; do builtin break never; done 2>/dev/null
}

# Counts the user's functions that are running, in __hf_depth.
__hf_count_calls() {
	local name
	__hf_depth=0
	for name in "${FUNCNAME[@]}"; do
		[[ $name == __hf* || $name == source || $name == trap ]] || __hf_depth=$((__hf_depth + 1))
	done
}

# Notes a failure's code. It returns that code if plain bash would run the user's
# ERR trap here, and 0 if not. The last argument only keeps $_ as it was.
__hf_note_error() {
	__hf_code=$1
	[[ $__hf_prompting == 0 && ${FUNCNAME[1]-} != __hf* && ${FUNCNAME[1]-} != exit ]] || return 0
	__hf_count_calls
	[[ $__hf_errtrace ]] || { __hf_in_shell && ((__hf_depth <= __hf_err_depth)); } || return 0
	return "$1"
}

# Sets __hf_found to a signal's trap. A file is quicker than a subshell, which in
# bash 3.2 would show no traps. The subshell is for when the folder is gone.
__hf_read_trap() {
	local listing=''
	if { builtin trap -p "$1" >|"$__hf_dir/traps"; } 2>/dev/null; then
		IFS='' builtin read -r -d '' listing <"$__hf_dir/traps" || :
		: >|"$__hf_dir/traps"
	else
		listing=$(builtin trap -p "$1")
	fi
	builtin eval "builtin set -- $listing"
	__hf_found=${3-}
	[[ $__hf_found != - ]] || __hf_found='' # how POSIX mode lists no trap
}

# Wraps the hook's ERR trap around the user's. A function sees that trap only if
# set -E was on when it and its callers were entered.
__hf_guard_errors() {
	local action
	__hf_read_trap ERR
	if [[ $__hf_found != *"$__hf_err_tail" ]]; then
		builtin printf -v action %q "${__hf_found:-:}"
		builtin trap -- 'if { __hf_note_error "$?" "$_"; } 2>/dev/null; then { : "$_"; } 2>/dev/null; '"${__hf_found:+else builtin eval -- $action; }fi; $__hf_err_tail" ERR
		__hf_count_calls
		__hf_err_depth=$__hf_depth
	fi
}

# Wraps the hook's EXIT trap around the user's.
__hf_guard() {
	local action
	__hf_read_trap EXIT
	action=${__hf_found#"$__hf_exit_head"} && __hf_on_exit=${action%"$__hf_exit_tail"}
	builtin trap -- "$__hf_exit_head$__hf_on_exit$__hf_exit_tail" EXIT
}

# Follows each call of trap, so that a script's own does not displace the hook's.
__hf_after_trap() {
	if __hf_in_shell; then
		local signal
		for signal in "$@"; do
			case $1:$signal in -p:* | EXIT:EXIT) ;; *:EXIT | *:exit | *:0) __hf_exit_set=1 ;; *:ERR | *:err) __hf_guard_errors ;; esac
		done
		__hf_guard
	elif [[ -z $__hf_errtrace ]]; then
		builtin set +E
	fi
}

# Looks in the command for what may set a trap. __hf_stale has the traps looked
# at again before the next prompt.
__hf_watch_traps() {
	local errtrace='^(.*[^[:alnum:]_])?set( +[-+[:alpha:]]+)* +([-+])([[:alpha:]]*E|[[:alpha:]]*o +errtrace)'
	local sources=$'(^|[\n;&|({]|then|do|else)[[:blank:]]*([.]|source) +([^\n;&|]*)'
	[[ ! $__hf_command =~ $errtrace ]] || __hf_errtrace=${BASH_REMATCH[3]#+}
	if [[ $__hf_command =~ $sources ]]; then
		__hf_stale=traps
		[[ $__hf_command != *bashrc* && $__hf_command != *profile* ]] || __hf_stale=rc
	fi
	[[ $__hf_command == *trap* ]] || return 0
	__hf_stale=${__hf_stale:-traps}
	# These two traps would be local to the function.
	if [[ $__hf_command == *RETURN* || $__hf_command == *DEBUG* ]]; then
		[[ $__hf_errtrace || $__hf_command != *ERR* ]] || builtin set +E
		return 0
	fi
	__hf_wrapped=1
	builtin eval 'trap() { builtin trap "$@" || return 1; { builtin set -E; __hf_after_trap "$@"; } 2>/dev/null; }'
}

# From here on, the traps that are set belong to the shell, not to one command.
__hf_keep_traps() {
	builtin eval "$__hf_unmute"
	__hf_guard_errors
	__hf_guard
	__hf_kept=$__hf_on_exit __hf_unmute='' __hf_exit_set='' __hf_err_depth=0
}

__hf_note_exit() {
	__hf_exiting=$(($1 ? $1 : 1)) __hf_leaving=1 # bash 3.2 gives 0 for an unset variable
	[[ $- == *e* ]] && __hf_in_shell || __hf_exiting=''
	[[ -z $__hf_exiting ]] || builtin set +e
	return "$1"
}

# Some errors under set -e end bash without running the ERR trap. A new shell
# then takes its place, with its variables, functions and aliases.
__hf_restart() {
	local __hf_tries=0
	[[ $__hf_exiting ]] && { : </dev/tty; } 2>/dev/null || return 0
	builtin set +eux
	__hf_unwrap
	# On this mark, Holdfast writes the hook again if a cleaner has deleted it.
	__hf_mark X
	until [[ -s $__hf_dir/hook.bash ]] || ((++__hf_tries > 50)); do command -p sleep 0.1; done
	__hf_resume="$__hf_serial $__hf_id $__hf_exiting restart" SHLVL=$((SHLVL - 1)) \
		exec "$BASH" --rcfile "$__hf_dir/hook.bash" -i </dev/tty >/dev/tty 2>&1 9<<<"$(__hf_dump 2>/dev/null)"
}

# Lists the variables that a restart carries over, in __hf_names.
__hf_list_variables() {
	local __hf_name IFS=$'\n'
	__hf_names=()
	for __hf_name in $(compgen -v); do
		case $__hf_name in
		__hf* | BASH* | COMP_* | EPOCH* | FUNCNAME | GROUPS | DIRSTACK | HISTCMD | IFS | LINENO | PIPESTATUS | PROMPT_COMMAND | PS[012] | *RANDOM | SECONDS | SHELLOPTS | SHLVL | *UID | PPID | _) ;;
		*) __hf_names+=("$__hf_name") ;;
		esac
	done
}

# The functions that failed are still running, and their variables hide the
# shell's. Each unset takes one away, until the global shows, which is marked
# meanwhile with -t, an attribute that does nothing. It needs bash 4.3.
__hf_drop_locals() {
	local __hf_name __hf_left __hf_global='^declare -[[:alpha:]]*t'
	((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 403)) || return 0
	builtin shopt -u localvar_unset || :
	__hf_list_variables
	for __hf_name in "${__hf_names[@]}"; do
		if builtin test -R "$__hf_name" || ! builtin declare -gt "$__hf_name"; then continue; fi
		for ((__hf_left = 2 * __hf_depth + 1; __hf_left > 0; __hf_left--)); do
			if [[ $(builtin declare -p "$__hf_name") =~ $__hf_global ]] || ! builtin unset -v "$__hf_name"; then break; fi
		done
		builtin declare -g +t "$__hf_name"
	done
}

# Prints the code that makes a new shell like this one.
__hf_dump() {
	local __hf_at
	builtin printf '__hf_forget %q\n' "$(compgen -A function)"
	__hf_count_calls
	((__hf_depth == 0)) || __hf_drop_locals
	__hf_list_variables
	builtin declare -p "${__hf_names[@]}"
	builtin umask -p
	for ((__hf_at = ${#DIRSTACK[@]} - 1; __hf_at > 0; __hf_at--)); do
		builtin printf 'builtin pushd -n -- %q >/dev/null\n' "$(builtin dirs -l "+$__hf_at")"
	done
	# A function may not parse without this option.
	! builtin shopt -q extglob || builtin shopt -p extglob
	builtin declare -f
	builtin alias -p
}

# Drops what the user's files have set again, since the old shell may have unset
# it. $1 lists the old shell's functions.
__hf_forget() {
	local __hf_name IFS=$'\n'
	builtin unalias -a
	builtin dirs -c
	for __hf_name in $(compgen -A function); do
		[[ $IFS$1$IFS == *"$IFS$__hf_name$IFS"* ]] || builtin unset -f -- "$__hf_name"
	done
	__hf_list_variables
	builtin unset -v "${__hf_names[@]}"
}
