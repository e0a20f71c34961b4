# shellcheck shell=bash disable=SC1090,SC1091,SC2016,SC2034,SC2139,SC2154,SC2317
# Reads the user's files, and then puts the hook in place.

# Those who cannot change their login shell start zsh from an rc file.
__hf_will_read() {
	local text=''
	[[ -f $1 && -r $1 ]] || return
	IFS= builtin read -r -d '' text <"$1" || :
	[[ -z $__hf_painted ]] || __hf_note_shell "$text"
	__hf_follow "$text" zsh
}

# From Windows, Holdfast cannot see that a file has started another shell.
__hf_note_shell() {
	local starts=$'(^|[\n;&|{]|then|else)[[:blank:]]*((exec +)?([^ \n;&|]*/)?(fi|z|ba|da)?sh( +-[il]+)*)[[:blank:]]*($|[\n;])'
	[[ ! $1 =~ $starts ]] || builtin printf %s "${BASH_REMATCH[2]}" >|"$__hf_dir/starts"
}

# Overrides what the user's files set for a person at the keyboard.
__hf_override() {
	builtin eval "$__hf_unguard"
	builtin export "${__hf_settings[@]}" HISTFILE="$__hf_history"
	builtin unset TMOUT MAILCHECK
	builtin shopt -s expand_aliases promptvars cmdhist lithist
	builtin bind 'set show-mode-in-prompt off'
	# These two keys clear the line before a trigger, and must do nothing else.
	builtin bind -m emacs '"\C-e": end-of-line' '"\C-u": unix-line-discard'
	builtin bind -m vi-insert '"\C-e": end-of-line' '"\C-u": unix-line-discard'
	# Ctrl-C does not leave vi's command mode, so the Ctrl-E before a trigger must.
	builtin bind -m vi-command '"\C-e": vi-append-eol'
	return 0
}

# Composes the trigger's alias.
__hf_compose() {
	local evaluate='\builtin eval -- "$__hf_command"' end='{ __hf_end; } 2>/dev/null' trapped=''
	builtin trap 'trapped=1' ERR
	builtin eval '__hf_return 1' && :
	builtin trap - ERR
	# A failure must run the ERR trap where it happens, and not again for eval.
	# Testing eval's status does that, unless this bash lets it silence eval's
	# commands too.
	if [[ $trapped ]]; then evaluate="$evaluate && $end || $end"; else evaluate="$evaluate; $end"; fi
	# Before 4.0, a program that Ctrl-C has ended interrupts a loop, but not a
	# list. The status is then lost, so it is noted beforehand.
	((BASH_VERSINFO[0] > 3)) || evaluate="for __hf_status in 130; do __hf_return \"\$__hf_previous\" && :; $evaluate; done"
	__hf_run="{ __hf_begin && :; } 2>/dev/null; $evaluate"
}

__hf_compose
# Assigning HISTFILESIZE, as most rc files do, truncates whatever this names.
export HISTFILE=$__hf_history
__hf_how=''
[[ -z ${__hf_resume-} ]] || IFS=' ' read -r __hf_serial __hf_id __hf_status __hf_how <<<"$__hf_resume"
unset __hf_resume
case $__hf_how in
plain) __hf_login='' __hf_rc=~/.bashrc ;;
login) __hf_login=1 ;;
esac
# A restarted shell stays where the old one was, wherever the user's files go.
((__hf_serial == 0)) || __hf_start_in=''
[[ $__hf_how != restart ]] || __hf_start_in=$PWD

if [[ $__hf_login ]]; then
	[[ ! -r /etc/profile ]] || . /etc/profile
	for __hf_rc in ~/.bash_profile ~/.bash_login ~/.profile; do
		if __hf_will_read "$__hf_rc"; then
			. "$__hf_rc"
			break
		fi
	done
else
	[[ $__hf_rc != [~]/* ]] || __hf_rc=$HOME${__hf_rc:1}
	if __hf_will_read "$__hf_rc"; then . "$__hf_rc"; fi
fi
__hf_unwrap
[[ $- != *x* ]] || __hf_trace=1
[[ $- != *E* ]] || __hf_errtrace=1
\builtin set +euvxH -E

__hf_pipefail=+o __hf_pause=0.05
[[ ! -o pipefail ]] || __hf_pipefail=-o
((BASH_VERSINFO[0] > 3)) || __hf_pause=1
__hf_override 2>/dev/null
if [[ $__hf_how == restart ]]; then
	\builtin cd -- "$__hf_start_in" 2>/dev/null || :
	IFS='' \builtin read -r -d '' __hf_state <&9 || :
	\builtin eval "$__hf_state" 2>/dev/null
	\builtin unset __hf_state
	exec 9<&-
elif [[ $__hf_start_in && $__hf_start_in != "$PWD" ]]; then
	__hf_origin=$PWD
	if \builtin cd -- "$__hf_start_in"; then __hf_tell_cd >/dev/null 2>&1; fi
fi
\builtin alias __hf="$__hf_run"
__hf_keep_traps
__hf_arm 2>/dev/null
