# Reads the user's .zshenv, and defines what the stand-ins for their other files run.

# Overrides what the user's files set for a person at the keyboard.
__hf_override() {
	local setting keymap
	builtin eval "$__hf_unguard"
	# Any of them may be read-only, which is an error that only eval contains.
	for setting in "${__hf_settings[@]}"; do builtin eval 'builtin export "$setting"' || :; done
	builtin eval 'unset MAILCHECK TMOUT' || :
	builtin setopt hist_ignore_space no_check_jobs
	# These two keys clear the line before a trigger, and must do nothing else.
	for keymap in main emacs viins; do builtin bindkey -M $keymap '^E' end-of-line '^U' kill-whole-line || :; done
	# These are for a prompt that starts in vi's command mode.
	builtin zle -N __hf_stage && builtin bindkey -M vicmd '__hf^M' __hf_stage '^E' vi-add-eol || :
} 2>/dev/null

__hf_start() {
	__hf_pipefail=no_pipe_fail __hf_armed= __hf_stale=traps
	[[ ! -o pipe_fail ]] || __hf_pipefail=pipe_fail
	__hf_override
	__hf_settle 0
	if [[ $__hf_serial == 0 && -n $__hf_start_in && $__hf_start_in != "$PWD" ]]; then
		__hf_origin=$PWD __hf_target=$__hf_start_in
		__hf_tell_cd >/dev/null 2>&1
	fi
	__hf_arm
}

# Code for the top level, where a trap is not local to a function.
__hf_traps='(($+functions[TRAPZERR])) || builtin trap "$__hf_at_error$__hf_on_error" ZERR'

# Runs one of the user's files with their own ZDOTDIR in place.
__hf_load='
if [[ -n $__hf_zdotdir ]]; then ZDOTDIR=$__hf_zdotdir; else unset ZDOTDIR; fi
[[ -z $__hf_rc || ! -r ${ZDOTDIR:-$HOME}/$__hf_file ]] || source "${ZDOTDIR:-$HOME}/$__hf_file"
[[ -o rcs ]] || { __hf_rc=; setopt rcs no_global_rcs; }
__hf_zdotdir=${ZDOTDIR-}'

if [[ -n ${__hf_resume-} ]]; then
	IFS=' ' read -r __hf_serial __hf_id __hf_file <<<$__hf_resume
	__hf_rc=1 __hf_zdotdir=$__hf_own_zdotdir
	unset __hf_resume __hf_own_zdotdir
fi
unset ZDOTDIR
[[ -z $__hf_zdotdir ]] || export ZDOTDIR=$__hf_zdotdir
__hf_file=.zshenv
eval "$__hf_load"
ZDOTDIR=$__hf_dir
