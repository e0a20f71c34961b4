# Holdfast's hook for zsh. It is the .zshenv of a stand-in ZDOTDIR, whose other
# files hand over to the user's own. This part takes commands and prints marks;
# stop.zsh and start.zsh follow it. Nothing that runs for every command may fork.

typeset -g __hf_serial=0 __hf_id=0 __hf_moved=0 __hf_previous=0 __hf_status= __hf_cwd= __hf_hidden= __hf_command= __hf_folder= \
	__hf_line= __hf_staged= __hf_settled= __hf_trace= __hf_wrapped= __hf_strict= __hf_stale=
typeset -g __hf_head='{ __hf_begin && :; } 2>/dev/null; ' __hf_tail='{ __hf_end; \builtin set +x; } 2>/dev/null'
# The empty %{%} keeps a listing of these variables from holding a mark.
() {
	emulate -L zsh
	local nothing='%{%}' open=${(g:o:)__hf_open}
	typeset -g __hf_ps_open=$__hf_in${open/;/$nothing;} __hf_ps_close=${(g:o:)__hf_close}$__hf_out
}

__hf_mark() { builtin printf "$__hf_open%s$__hf_close${3-}" "$1;$__hf_serial${2-}" >/dev/tty; }

__hf_hide() { [[ -n $__hf_hidden ]] || { __hf_hidden=1 && __hf_mark E; }; }

# Reads the handed-over command, and fails if that has run already.
__hf_take() {
	emulate -L zsh
	local -a parts
	[[ -r $__hf_dir/command ]] && parts=("${(@0)$(<$__hf_dir/command)}")
	[[ $#parts -ge 4 && -n $parts[1] && $parts[1] != $__hf_id ]] || return
	typeset -g +x __hf_next=$parts[1] __hf_folder=$parts[2] __hf_command=$parts[3]
	[[ $__hf_moved != $__hf_next ]] || __hf_folder=$__hf_target
	[[ $__hf_folder != $PWD || ! $PWD -ef . ]] || __hf_folder=
}

# The widget that reads the trigger. It makes the command itself the trigger's
# alias, since eval would take a place in the job table, and would run the ZERR
# trap a second time. Eval is left with what might not parse as a whole line.
__hf_stage() {
	{
		LBUFFER+=__hf
		if [[ $BUFFER == ' __hf' ]] && __hf_take && [[ -z $__hf_folder ]] && __hf_parses; then
			__hf_staged=1
			builtin alias "__hf=$__hf_head${__hf_trace:+builtin set -x; }$__hf_command"$'\n\n'"$__hf_tail"
		fi
		builtin zle .accept-line
	} 2>/dev/null
}

# Succeeds if the command parses, and does not swallow what follows it, as an
# unfinished pipeline or here-document would.
__hf_parses() {
	((${#__hf_command} < 65536)) || return
	# Plain words need no check, unless the first is an alias or a word such as "if".
	[[ $__hf_command == *[^[:alnum:]\ ._/=:,@%+-]* || ${+aliases[${__hf_command%% *}]}${reswords[(Ie)${__hf_command%% *}]} != 00 || $__hf_command == \ * ]] || return 0
	local body=$__hf_command$'\n\n__hf_end'
	builtin eval 'functions[__hf_parsed]=$body' || return
	body=${functions[__hf_parsed]-}
	builtin unfunction __hf_parsed && [[ $body == *$'\n\t__hf_end' ]]
}

# Takes the handed-over command, once, and gives it the last command's $?.
__hf_begin() {
	if [[ -z $__hf_staged ]] && ! __hf_take; then
		__hf_command='__hf_return $__hf_previous && :'
	elif [[ -z $__hf_folder ]] || __hf_enter; then
		__hf_id=$__hf_next && typeset -g +x __hf_line="$__hf_command"
		__hf_mark R ";$__hf_id" "${__hf_painted:+\n}"
		__hf_prepare
	fi
	return $__hf_previous
}

__hf_return() { return $1; }

# Enters the command's folder. After a real move it fails, which puts the command
# off until the user's directory and prompt hooks have seen the new folder.
__hf_enter() {
	emulate -L zsh
	local from=$PWD
	case $__hf_folder in
	\~ | \~/*) __hf_folder=$HOME${__hf_folder#\~} ;;
	[A-Za-z]:[\\/]* | \\\\*) __hf_folder=$(command wslpath -u $__hf_folder || print -r -- $__hf_folder) ;;
	/*) ;;
	*) __hf_folder=./$__hf_folder ;;
	esac
	if ! builtin cd -q -- $__hf_folder; then
		__hf_command='builtin cd -q -- "$__hf_folder"' # again, to show the error
	elif [[ $__hf_moved != $__hf_next && $PWD != $from ]]; then
		__hf_moved=$__hf_next __hf_target=$PWD __hf_origin=$from
		__hf_command='{ __hf_tell_cd; } 2>/dev/null'
		__hf_mark M
		return 1
	fi
}

# Makes the same move again, through the user's cd and chpwd hooks.
__hf_tell_cd() {
	builtin cd -q -- "$__hf_origin" || :
	builtin eval 'cd "$__hf_target"' </dev/null || :
	[[ $PWD == "$__hf_target" ]] || builtin cd -q -- "$__hf_target"
}

# Makes ready for a command that may disturb the hook.
__hf_prepare() {
	emulate -L zsh -o extended_glob
	__hf_watch_strict
	[[ $__hf_command != *exec\ * ]] || builtin . $__hf_dir/follow.sh $__hf_command
	[[ $__hf_command != *(tmux|screen)* ]] || builtin . $__hf_dir/multiplexer.sh $__hf_command
	[[ -z $__hf_trace ]] || __hf_command="builtin set -x; $__hf_command"
	__hf_trace=
}

__hf_unwrap() {
	emulate -L zsh
	builtin unset 'functions['{trap,set,setopt,unsetopt,exec}']' functions\[${^__hf_programs}\] 2>/dev/null
	__hf_wrapped= __hf_programs=()
}

# Notes the command's status and undoes what would harm the next one.
__hf_settle() {
	__hf_status=${__hf_status:-$1}
	[[ ! -o err_exit && ! -o csh_junkie_history ]] || __hf_strict=1
	builtin unsetopt err_exit csh_junkie_history err_return prompt_sp prompt_cr correct correct_all bang_hist
	builtin setopt unset aliases prompt_percent interactive_comments $__hf_pipefail
	# An assignment would end the hook where the variable is read-only.
	[[ ${(t)HISTFILE} == *readonly* ]] || HISTFILE=
	[[ ${(t)SAVEHIST} == *readonly* ]] || SAVEHIST=0
}

__hf_end() {
	__hf_settle $?
	__hf_settled=1
	[[ ! -o xtrace || -n $__hf_strict ]] || __hf_trace=1
	__hf_arm
}

# A function's EXIT trap runs as part of its caller, which here is the top level.
# Only there can the shell's own EXIT trap be seen, and set -x be turned off.
__hf_before_prompt() {
	__hf_status=${__hf_status:-$?}
	[[ -n $__hf_settled && -z $__hf_stopped ]] || __hf_settle 0
	if [[ -n $__hf_strict$__hf_stale$__hf_stopped && ! -o posix_traps ]]; then
		builtin trap "{ ${${__hf_strict:-$__hf_stopped}:+builtin set +x; }$__hf_top_level" EXIT
		__hf_strict=
	elif [[ -n $__hf_noisy ]]; then
		__hf_hide
	fi
} 2>/dev/null

# Keeps our two steps around the user's own, whatever was assigned since.
__hf_arm() {
	emulate -L zsh
	[[ $+functions[precmd]:$precmd_functions:$preexec_functions != $__hf_armed ]] || return 0
	typeset -ga +r precmd_functions preexec_functions
	if (($+functions[precmd])); then
		functions[__hf_user_precmd]=$functions[precmd]
		unfunction precmd
		precmd_functions=(__hf_user_precmd ${precmd_functions:#__hf_user_precmd})
	fi
	precmd_functions=(__hf_before_prompt ${precmd_functions:#__hf_(before_|)prompt} __hf_prompt)
	preexec_functions=(${preexec_functions:#__hf_preexec} __hf_preexec)
	__hf_noisy=$precmd_functions[3] __hf_armed="0:$precmd_functions:$preexec_functions"
}

# Reports a typed line, with its text.
__hf_preexec() {
	[[ -z $__hf_staged && $1 != ' __hf' ]] || return 0
	__hf_line=${1:-$3}
	{ builtin print -rn -- "$__hf_line" >|"$__hf_dir/line.$__hf_serial.1"; } 2>/dev/null || :
	() { emulate -L zsh -o extended_glob && __hf_command=$__hf_line __hf_watch_strict; }
	__hf_mark C ';1;0' "${__hf_painted:+\n}"
}

__hf_prompt() {
	__hf_status=${__hf_status:-$?}
	[[ -n $__hf_settled && -z $__hf_noisy ]] || __hf_settle 0
	emulate -L zsh
	local place
	if [[ -e $__hf_dir/drain ]]; then
		builtin trap '' INT # until this function returns, so that it reports the status
		__hf_drain
	fi
	if [[ $PWD != $__hf_cwd ]]; then
		__hf_cwd=$PWD
		if [[ -n $__hf_painted ]]; then
			builtin print -rn -- $PWD >|$__hf_dir/cwd && place=-
		else
			place=${${${${PWD//\%/%25}//$'\n'/%0A}//$'\a'/%07}//$'\e'/%1B}
		fi
	fi
	[[ -z $__hf_wrapped ]] || __hf_unwrap
	__hf_arm
	((++__hf_serial))
	builtin alias __hf=$__hf_head'\builtin eval "$__hf_command"; '$__hf_tail
	[[ ! -o zle ]] || builtin bindkey '__hf^M' __hf_stage
	__hf_previous=$__hf_status __hf_status= __hf_hidden= __hf_command= __hf_line= __hf_staged= __hf_settled=
	# A theme that draws the prompt again erases its row, maybe before that is painted.
	__hf_mark D ";$__hf_previous;$__hf_id;$place" "${__hf_painted:+\n}"
	if [[ ${(t)PS1}${(t)PROMPT} == *readonly* ]]; then
		__hf_mark A
		__hf_mark B
		return 0
	fi
	typeset -g +x PS1 PS2 PROMPT
	PS1="${__hf_ps_open}A;$__hf_serial$__hf_ps_close%~%# ${__hf_ps_open}B;$__hf_serial$__hf_ps_close"
	PS2="${__hf_ps_open}P;$__hf_serial$__hf_ps_close> "
	RPS1= RPS2=
}

# Typing meant for the command, a password above all, must not reach the shell.
__hf_drain() {
	local unread more rounds=0 count=0
	__hf_hide
	while
		more=''
		[[ ! -e $__hf_dir/typing ]] || more=1
		{ builtin read -s -t 0.05 -k 1 unread && ((++count)); } || { [[ -n $more ]] && ((++rounds <= 200)); }
	do :; done
	((count == 0)) || __hf_mark U ";$count"
}
