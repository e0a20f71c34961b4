# shellcheck shell=bash disable=SC1091,SC2016,SC2034,SC2059,SC2139,SC2154,SC2317
# Holdfast's hook for bash 3.2 and later, which is read in place of ~/.bashrc.
# This part takes commands and prints marks; stop.bash and start.bash follow it.
#
# Nothing that runs for every command may fork, and those functions are kept
# short, since bash copies one at each call. All are defined before the user's
# files are read, so that no alias of theirs is expanded in them.

# __hf_status is the command's status once that is known, and otherwise -1.
__hf_serial=0 __hf_id=0 __hf_moved=0 __hf_previous=0 __hf_status=-1 __hf_hidden=0 __hf_prompting=0 __hf_handed=0 __hf_typed=0 __hf_entry=0
__hf_cwd='' __hf_armed=- __hf_restored='' __hf_trace='' __hf_wrapped='' __hf_stale='' __hf_in_ps1=''
__hf_first='{ __hf_before_prompt && :; } 2>/dev/null'
# Descriptor 3 shows where prompts go. The second call is for a closed stderr.
__hf_last='{ __hf_prompt; } 3>&2 2>/dev/null || { __hf_prompt; } 3>&- 2>/dev/null'
__hf_format=$__hf_open%s$__hf_close __hf_history=$__hf_dir/history

# A prompt string can assign only by arithmetic, which a subscript of this array
# does without printing anything. Element 0 alone is set.
__hf_if=(1)
# Only a console that paints needs the serial, to tell a mark from a repainted one.
__hf_mark_end=";0$__hf_close"
[[ -z $__hf_painted ]] || __hf_mark_end=';${__hf_serial}'$__hf_close
__hf_ps1_entry='${__hf_if[__hf_entry = HISTCMD, 1]-}'
__hf_ps1="$__hf_ps1_entry$__hf_in${__hf_open}A$__hf_mark_end$__hf_out\\w\\\$ $__hf_in${__hf_open}B$__hf_mark_end$__hf_out"
__hf_ps2="$__hf_in${__hf_open}P$__hf_mark_end$__hf_out> "
# A line that has entered the history is reported with its text. The trigger
# never does enter it, and so costs no fork.
__hf_ps0='${__hf_if[__hf_entry == HISTCMD]:+${__hf_if[__hf_entry = HISTCMD, __hf_typed = 1]-}`__hf_report_line 2>&-`}'
__hf_ps0_without_history="${__hf_open}C$__hf_mark_end${__hf_painted:+\\n}"
__hf_prompts="$__hf_ps0$__hf_ps1$__hf_ps2 __hf"

__hf_mark() { builtin printf "$__hf_format" "$1;$__hf_serial${2-}" >/dev/tty; }

__hf_hide() { ((__hf_hidden++)) || __hf_mark E; }

__hf_latest_line() {
	__hf_line=$(HISTTIMEFORMAT='' builtin history 1)
	__hf_line=${__hf_line#*[0-9][ *] }
}

__hf_report_line() {
	local status=$?
	__hf_latest_line
	builtin printf %s "$__hf_line" >|"$__hf_dir/line.$__hf_serial.$__hf_entry" || :
	builtin printf "$__hf_format${__hf_painted:+\n}" "C;$__hf_serial;$__hf_entry;$status" >/dev/tty
}

# Setting IFS for each read would take twice as long.
__hf_take() {
	local IFS=
	builtin read -r -d '' __hf_next && builtin read -r -d '' __hf_folder && builtin read -r -d '' __hf_command
}

# Takes the handed-over command, once, and gives it the last command's $?.
__hf_begin() {
	if ! __hf_take <"$__hf_dir/command" || ((__hf_next <= __hf_id)); then
		__hf_command='__hf_return "$__hf_previous" && :'
	elif [[ -z $__hf_folder ]] || __hf_enter; then
		__hf_id=$__hf_next __hf_handed=1
		builtin printf "$__hf_format${__hf_painted:+\n}" "R;$__hf_serial;$__hf_id" >/dev/tty
		[[ $- != *a* ]] || builtin export -n __hf_command
		case $__hf_trace:$__hf_command in
		1* | *trap* | *exec\ * | *set\ * | *source\ * | *.\ * | *tmux* | *screen*) __hf_prepare ;;
		esac
	fi
	return "$__hf_previous"
}

__hf_return() { return "$1"; }

# Enters the command's folder. After a real move it fails, which puts the command
# off until the user's prompt hooks have seen the new folder.
__hf_enter() {
	local from=${PWD-}
	((__hf_moved != __hf_next)) || __hf_folder=$__hf_target
	case $__hf_folder in
	[~] | [~]/*) __hf_folder=$HOME${__hf_folder:1} ;;
	[A-Za-z]:[\\/]* | \\\\*) __hf_folder=$(command wslpath -u "$__hf_folder" || builtin echo "$__hf_folder") ;;
	esac
	if [[ $__hf_folder == "$from" && $from -ef . ]]; then
		return 0
	elif ! CDPATH='' builtin cd -- "$__hf_folder"; then
		__hf_command='CDPATH= builtin cd -- "$__hf_folder" && :' # again, to show the error
	elif ((__hf_moved != __hf_next)) && [[ $PWD != "$from" ]]; then
		__hf_moved=$__hf_next __hf_target=$PWD __hf_origin=$from
		__hf_command='{ __hf_tell_cd; } 2>/dev/null'
		__hf_mark M
		return 1
	fi
}

# Version managers such as fnm and rvm follow the folder by replacing cd.
__hf_tell_cd() {
	[[ $(builtin type -t cd) == builtin ]] || builtin eval 'cd "$PWD"' </dev/null || :
	OLDPWD=$__hf_origin
}

# Makes ready for a command that may disturb the hook.
__hf_prepare() {
	# Under set -a, the functions that stand in for builtins would reach scripts.
	[[ $- != *a* ]] || { builtin set +a && __hf_prepare; builtin set -a && return; }
	__hf_watch_traps
	__hf_follow "$__hf_command"
	[[ $__hf_command != *tmux* && $__hf_command != *screen* ]] || builtin . "$__hf_dir/multiplexer.sh" "$__hf_command"
	[[ -z $__hf_trace ]] || __hf_command="builtin set -x; $__hf_command"
	__hf_trace=''
}

__hf_follow() { [[ $1 != *exec\ * ]] || builtin . "$__hf_dir/follow.sh" "$1" "${2-}"; }

__hf_unwrap() {
	[[ -z $__hf_wrapped ]] || builtin unset -f trap exec ${__hf_programs[@]+"${__hf_programs[@]}"}
	__hf_wrapped='' __hf_programs=()
}

# Notes the command's status and undoes what would harm the next one.
__hf_settle() {
	__hf_status=$1
	[[ $- != *e* ]] || builtin set +x
	builtin set +euv -E "$__hf_pipefail" pipefail
	# An assignment would end the hook where the variable is read-only.
	[[ ${HISTFILE-} == "$__hf_history" ]] || builtin export HISTFILE="$__hf_history" || :
}

# Few commands change anything that __hf_restore puts right, and to look is quicker.
__hf_end() {
	__hf_status=$?
	builtin shopt -s expand_aliases promptvars
	[[ $-:${HISTFILE-}:${PROMPT_COMMAND[*]-} == "$__hf_restored" && ! -o pipefail ]] || __hf_finish || :
}

__hf_restore() {
	__hf_settle "$__hf_status"
	[[ $- != *x* ]] || { builtin set +x && __hf_trace=1; }
	[[ ${PROMPT_COMMAND[*]-} == "$__hf_armed" ]] || __hf_arm
	[[ -o pipefail || $__hf_in_ps1 ]] || __hf_restored=$-:$__hf_history:$__hf_armed
}

__hf_finish() {
	__hf_restore
	__hf_prompting=1
	[[ $__hf_in_ps1 ]] || return 0
	# After a command that stops inside quotes, bash 5.2 skips the substitution in
	# PS1 unless it has parsed something else first.
	builtin eval :
	__hf_hide
	__hf_tidy
	builtin alias __hf="$__hf_run"
}

# Stands in for the alias of that name while aliases are switched off.
__hf() { builtin eval "$__hf_run"; }

__hf_before_prompt() {
	__hf_settle $((__hf_status < 0 ? $? : __hf_status))
	__hf_prompting=1
	__hf_hide
	return "$__hf_status"
}

# Puts our steps around the user's own, whatever was assigned since.
__hf_arm() {
	local step steps=() head='' all=${PROMPT_COMMAND[*]-}
	for step in "${PROMPT_COMMAND[@]}"; do
		step=${step#"$__hf_first"$'\n'} && step=${step%$'\n'"$__hf_last"}
		step=${step//"$__hf_first"/:} && step=${step//"$__hf_last"/:}
		[[ -z $step || $step == : ]] || steps+=("$step")
	done
	[[ -z ${steps[0]-} ]] || head=$__hf_first$'\n'${steps[0]}
	if ! builtin unset PROMPT_COMMAND; then
		[[ $all == *"$__hf_last"* || $__hf_in_ps1 ]] || __hf_prompt_from_ps1
	elif ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
		PROMPT_COMMAND=("$head" "${steps[@]:1}" "$__hf_last")
	else
		# shellcheck disable=SC2178
		PROMPT_COMMAND=$head$'\n'$__hf_last
	fi
	__hf_armed=${PROMPT_COMMAND[*]-}
}

# Where PROMPT_COMMAND is read-only, PS1 runs __hf_prompt in a subshell, and
# repeats its bookkeeping in the shell itself.
__hf_prompt_from_ps1() {
	local before='${__hf_if[__hf_previous = __hf_status = __hf_status < 0 ? $? : __hf_status, 1]-}'
	local after='${__hf_if[++__hf_serial, __hf_status = -1, __hf_hidden = __hf_prompting = __hf_handed = __hf_typed = 0, 1]-}'
	local ps0=$__hf_ps0
	__hf_in_ps1=1
	__hf_records_lines || ps0=$__hf_ps0_without_history
	builtin export -n PS0="$ps0" PS1="$before"'$({ __hf_prompt; } 2>/dev/null)'"$after$__hf_ps1" PS2="$__hf_ps2" || :
	builtin readonly PS1
}

__hf_prompt() {
	__hf_previous=$((__hf_status < 0 ? $? : __hf_status)) __hf_place=''
	((__hf_status >= 0 && __hf_status != 130)) || __hf_settle "$__hf_previous"
	[[ ! -e $__hf_dir/drain && ${PWD-} == "$__hf_cwd" && $__hf_typed == 0 && -z $__hf_wrapped$__hf_stale && ${PROMPT_COMMAND[*]-} == "$__hf_armed" ]] || __hf_catch_up
	__hf_serial=$((__hf_serial + 1)) __hf_status=-1 __hf_hidden=0 __hf_prompting=0 __hf_handed=0 __hf_typed=0 __hf_command=''
	builtin alias __hf="$__hf_run"
	builtin printf "$__hf_format" "D;$__hf_serial;$__hf_previous;$__hf_id;$__hf_place" >/dev/tty
	builtin export -n PS0 PS1 PS2 PROMPT_COMMAND
	[[ -t 3 && -o history && ${HISTSIZE-} != 0 && ${PS0-}${PS1-}${PS2-}${HISTCONTROL-}${HISTIGNORE-} == "$__hf_prompts" ]] || __hf_set_prompts
}

# Makes every typed line enter the history, and fails if that cannot be done.
__hf_records_lines() { builtin export -n HISTCONTROL='' HISTIGNORE=' __hf' && [[ -o history && ${HISTSIZE-} != 0 ]]; }

# Where PS1 is read-only, or goes with stderr to a file, this prints its marks.
# PS0 is assigned only if it must be: after a syntax error in eval, bash 5.2
# goes on using the memory of the old value.
__hf_set_prompts() {
	local ps0=$__hf_ps0 ps1=$__hf_ps1 ps2=$__hf_ps2
	[[ -z $__hf_in_ps1 ]] || return 0
	__hf_records_lines || ps0=$__hf_ps0_without_history
	[[ -t 3 ]] || ps0=$__hf_ps0 ps1=$__hf_ps1_entry ps2=''
	[[ ${PS0-} == "$ps0" ]] || builtin export -n PS0="$ps0" || :
	builtin export -n PS1="$ps1" PS2="$ps2" || :
	[[ ${PS1-} != "$__hf_ps1" ]] || return 0
	__hf_mark A
	__hf_mark B
}

# Does what only some prompts need.
__hf_catch_up() {
	local place=${PWD-}
	[[ ! -e $__hf_dir/drain ]] || __hf_drain
	if [[ $place != "$__hf_cwd" && $__hf_painted ]]; then
		builtin printf %s "$place" >|"$__hf_dir/cwd" && __hf_place=-
	elif [[ $place != "$__hf_cwd" ]]; then
		place=${place//\%/%25} && place=${place//$'\n'/%0A} && place=${place//$'\a'/%07} && __hf_place=${place//$'\e'/%1B}
	fi
	__hf_cwd=${PWD-}
	__hf_tidy
	__hf_arm
}

__hf_tidy() {
	__hf_unwrap
	[[ -z $__hf_stale && $__hf_typed == 0 ]] || __hf_keep_traps
	[[ $__hf_stale != rc ]] || __hf_override
	__hf_stale=''
}

# Typing meant for the command, a password above all, must not reach the shell.
__hf_drain() {
	local unread more rounds=0 count=0
	__hf_hide
	# A read can time out without having looked, so -t 0 has the last word.
	while
		unread='' more=''
		[[ ! -e $__hf_dir/typing ]] || more=1
		{ IFS='' builtin read -r -s -n 256 -t "$__hf_pause" unread </dev/tty && count=$((count + (${#unread} < 256))); } || [[ $unread ]] ||
			{ [[ $more ]] && ((++rounds <= 200)); } || builtin read -r -t 0 </dev/tty
	do count=$((count + ${#unread})); done
	((count == 0)) || __hf_mark U ";$count"
}
