# What ends a script ends only the command here: exit, and a failure under set -e.
#
# Several functions below set an EXIT trap of their own. Such a trap runs as part
# of the function's caller, whose options, arguments and traps it can reach. zsh
# skips it inside another trap.

# __hf_kept is the shell's EXIT trap as it was before this command.
typeset -g __hf_code=0 __hf_kept= __hf_action= __hf_stopped= __hf_cleaning= __hf_exit_set= __hf_traced= __hf_pipes=

# Code for a trap to run. It ends the command with __hf_code, after the EXIT trap
# of the function that was running, if any.
typeset -g __hf_stop='{ builtin trap >|"$__hf_dir/traps"; __hf_stopping; builtin set +x; } 2>/dev/null; __hf_clean_up; __hf_abort'
# Code for the top level, before a prompt. It runs an EXIT trap that a stopped
# command has set, and notes one that any other has.
typeset -g __hf_top_level='builtin trap >|"$__hf_dir/traps"; __hf_review_traps || builtin trap -- "${__hf_kept:--}" EXIT; } 2>/dev/null
__hf_clean_up; { __hf_hide; } 2>/dev/null'

__hf_in_trap() { [[ $ZSH_EVAL_CONTEXT == *trap* ]]; }

exit() {
	{
		if __hf_ends_command $? "$@"; then
			if [[ -n $__hf_cleaning ]]; then
				__hf_status=$__hf_code && : $((1 / 0)) # an error ends the eval in __hf_clean_up
			elif [[ -n $__hf_hidden ]]; then
				return 0 # a trap that a script has left behind, gone off in one of the user's prompt hooks
			elif __hf_in_trap; then
				__hf_stopping
				__hf_abort
			fi
			builtin setopt local_options no_posix_traps
			builtin trap "$__hf_stop" EXIT
			return 0
		fi
	} 2>/dev/null
	builtin exit "${@:-$__hf_code}"
}

# Succeeds unless exit is all of the command, or no command is running.
__hf_ends_command() {
	emulate -L zsh -o extended_glob
	__hf_code=$1
	[[ $ZSH_SUBSHELL == 0 && -n $__hf_line ]] || return
	[[ $__hf_line != [[:space:]]#exit([[:blank:]][^$';&|\n']#|)(\;|)[[:blank:]]#(\#[^$'\n']#|)[[:space:]]# ]] || { __hf_line= && return 1; }
	[[ $2 != -- ]] || shift
	(($# == 1)) || __hf_code=$((($2) & 255))
	: >|$__hf_dir/traps
	return 0
}

# Sets __hf_action to the EXIT trap in the list that trap has just written.
__hf_read_traps() {
	emulate -L zsh
	local -a words=(${(z)${(M)${(f)"$(<$__hf_dir/traps)"}:#trap -- * EXIT}})
	__hf_action=${(Q)words[3]}
	: >|$__hf_dir/traps
}

__hf_stopping() {
	__hf_status=$__hf_code __hf_stopped=1
	__hf_end
	__hf_read_traps
	# The shell's own trap is left to the top level.
	[[ ${ZSH_EVAL_CONTEXT%:trap*} == *shfunc* ]] || __hf_action=
}

# Fails if the shell's EXIT trap is about to run, and so must be set back.
__hf_review_traps() {
	local stopped=$__hf_stopped set=$__hf_exit_set
	[[ $__hf_stale != rc ]] || __hf_override
	__hf_stopped= __hf_stale= __hf_exit_set=
	__hf_read_traps
	if [[ -z $stopped || ($__hf_action == "$__hf_kept" && -z $set) ]]; then
		__hf_kept=$__hf_action __hf_action=
		return 0
	fi
	[[ $__hf_action != "$__hf_kept" ]] || __hf_kept=
	return 1
}

__hf_clean_up() {
	{ [[ -n $__hf_action ]] || return 0; } 2>/dev/null
	local __hf_cleaning=1 __hf_trap=$__hf_action
	__hf_action=
	builtin eval "__hf_return $__hf_status && :; $__hf_trap" || :
}

# Returns to the prompt. Neither eval nor source catches this error.
__hf_abort() { : ${__hf_never_set?}; } 2>/dev/null

# Succeeds if set -e ends the command at this failure.
__hf_failed() {
	[[ -o err_exit || -o csh_junkie_history ]] || return
	((ZSH_SUBSHELL == 0)) || builtin exit $1
	__hf_code=$1
}

typeset -g __hf_at_error='{ __hf_note $? "${(j: :)pipestatus[*]}" && :; } 2>/dev/null; '
# Anything in a trap but a test or a scalar assignment replaces $pipestatus, so the
# trap ends by setting it back, with set -x off meanwhile.
typeset -g __hf_on_error='if { __hf_failed $__hf_code; } 2>/dev/null; then '$__hf_stop'; fi
{ __hf_traced=; [[ ! -o xtrace || ${(t)options} != *special* ]] || { builtin set +x; __hf_traced=1; }; } 2>/dev/null
[[ -n "${(As: :)pipestatus::=$__hf_pipes}" ]]
[[ -z $__hf_traced ]] || options[xtrace]=on'

# Puts functions in the place of the builtins that this command may do harm with.
# It looks in the command, and in the functions and files that it names.
__hf_watch_strict() {
	local text=$__hf_command word previous
	for word in ${=${text[1,4096]//[;&|()]/ }}; do
		text+=$'\n'${functions[$word]}
		if [[ $previous == (.|source) ]]; then
			__hf_stale=${__hf_stale:-traps} word=${${(Q)word}/#(\~|\$HOME)/$HOME}
			if [[ $word == *(zshrc|profile) ]]; then __hf_stale=rc; elif [[ -f $word ]]; then text+=$'\n'$(<$word); fi
		fi
		previous=$word
	done
	[[ $text == *(trap|set)* ]] || return 0
	[[ $text != *trap* ]] || __hf_stale=${__hf_stale:-traps}
	[[ $__hf_command != *trap[[:blank:]]*[[:blank:]](EXIT|0)* ]] || __hf_exit_set=1
	[[ $text != *trap*ERR* ]] || functions[trap]=$functions[__hf_trap] __hf_wrapped=1
	if [[ $text == (|*[^[:alnum:]])set(opt|)[[:blank:]]([^$'\n;']#[[:blank:]]|)(-[[:alpha:]]#e|(#i)err(_|)exit)* && $text != *TRAPZERR* ]]; then
		for word in set setopt unsetopt; do functions[$word]="{ __hf_set_in_caller $word \"\$@\" && builtin trap \"\$__hf_action\" EXIT; } 2>/dev/null || builtin $word \"\$@\""; done
		functions[trap]=$functions[__hf_trap] __hf_wrapped=1
	fi
}

# Under err_exit, Ctrl-C or an unset variable ends zsh with no trap run. So set -e
# is moved to an option that does nothing here but has the same scope, and is
# left to the ZERR trap. This composes the code for that.
__hf_set_in_caller() {
	[[ ! -o posix_traps ]] && ! __hf_in_trap || return
	emulate -L zsh
	__hf_action="{ __hf_unpark; } 2>/dev/null; { builtin ${(j: :)${(q)@}} && { :; } 2>/dev/null; } always { { __hf_park; ((TRY_BLOCK_ERROR < 1)) || { __hf_code=1; $__hf_stop; }; } 2>/dev/null; }"
}

__hf_unpark() {
	__hf_action=
	[[ ! -o csh_junkie_history ]] || builtin setopt err_exit no_csh_junkie_history
}

__hf_park() { [[ ! -o err_exit || $(builtin trap) != *__hf_failed* ]] || builtin setopt no_err_exit csh_junkie_history; }

__hf_note() {
	__hf_code=$1 __hf_pipes=$2
	return $1
}

# Stands in for trap, so that a script's own does not displace the hook's.
__hf_trap() {
	{
		builtin setopt local_options no_ksh_arrays no_local_traps no_posix_traps unset
		[[ $1 != -- ]] || shift
		local own=${1:#(-|ERR|ZERR)} left='{ __hf_pipes="${(j: :)pipestatus[*]}"; } 2>/dev/null; '
		local action=$__hf_at_error$own$'\n'${own:+$left}
		local code="builtin trap ${1+--} ${(j: :)${(q)@}}"
		((${@[(I)(Z|)ERR]} == 0)) || code+="; builtin trap -- ${(q)action}${(q)__hf_on_error} ZERR"
		__hf_in_trap || { builtin trap -- "$code" EXIT && return; }
		builtin setopt posix_traps
	} 2>/dev/null
	builtin eval "$code"
}
