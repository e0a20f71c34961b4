# shellcheck shell=bash disable=SC2016,SC2154,SC2317
# A tmux or screen server outlives the session, and gives its environment to the
# owner's own windows. So it is started without Holdfast's settings. bash and zsh
# read this before a command that names either program, and later drop the
# functions again.

__hf_without_settings() (
	for __hf_setting in "${__hf_settings[@]}" "HISTFILE=${HISTFILE-}" "HOLDFAST_SESSION=${HOLDFAST_SESSION-}"; do
		\builtin eval "__hf_value=\${${__hf_setting%%=*}-}"
		[[ $__hf_value != "${__hf_setting#*=}" ]] || \builtin unset "${__hf_setting%%=*}" || :
	done 2>/dev/null
	\command "$@"
)

for __hf_program in tmux screen; do
	# A function would be the answer to "which tmux", and must not replace the user's own.
	[[ $1 != *which\ "$__hf_program"* && $1 != *-v\ "$__hf_program"* && $(\command -v "$__hf_program") == /* ]] || continue
	\builtin eval "function $__hf_program { __hf_without_settings $__hf_program \"\$@\"; }"
	__hf_wrapped=1 __hf_programs+=("$__hf_program")
done
