# Holdfast's hook for fish 3.1 and later. It follows nested.sh.

set -g __hfn_serial 0
set -g __hfn_id 0
set -g __hfn_cwd ''
set -g fish_history ''
set -g fish_greeting ''
set -g fish_autosuggestion_enabled 0

function __hfn_mark
    printf "$__hfn_open%s$__hfn_close$argv[3]" "$argv[1];$__hfn_serial$argv[2]" >&2
end

function __hfn_return
    return $argv[1]
end

# The hook's own programs are found whatever a command does to PATH.
set -g __hfn_path $PATH
function __hfn_sh
    PATH=$__hfn_path command sh -c $argv
end

function __hfn_decode
    set -g __hfn_text (printf %b $argv[1] | string collect -N)
end

function __hfn_NAME
    set -l previous $status
    set -q __hfn_interrupted; and set previous $__hfn_interrupted
    set -l record $argv[3]
    set -g __hfn_NAME ''
    test $argv[1] -gt $__hfn_id; or return $previous
    if test $argv[2] != 0
        # fish gives the terminal its usual modes only while a program runs. nested.sh says why line mode is off.
        set record (__hfn_sh 'stty -echo -icanon min 1 time 0; printf "$1" >&2; head -n $2 | tr -d ",\n"; stty echo icanon' sh "$__hfn_open""G;$__hfn_serial;$argv[1]$__hfn_close" $argv[2])
        test (string length -- "$record") = $argv[3]; or set record ':echo "The command was damaged on its way, and did not run." >&2; __hfn_return 125'
    end
    set -l parts (string split -m 1 : -- $record)
    if test -n "$parts[1]"
        set -l from $PWD
        __hfn_decode $parts[1]
        set -g __hfn_folder (string replace -r '^~(?=/|$)' $HOME -- $__hfn_text | string collect)
        string match -q '/*' -- $__hfn_folder; or set __hfn_folder ./$__hfn_folder
        if not builtin cd $__hfn_folder 2>/dev/null
            set parts[2] 'builtin cd $__hfn_folder'
        else if test $PWD != $from
            cd $PWD </dev/null # version managers follow the folder by replacing cd
            __hfn_mark M
            return $previous
        end
    end
    __hfn_decode $parts[2]
    set -g __hfn_id $argv[1]
    set -g __hfn_NAME $__hfn_text
    set -g __hfn_handed 1
    __hfn_mark R ";$__hfn_id" $__hfn_after
    # set and a background job leave $status as it was, and would report an earlier
    # command's failure. So only a command that may look at it is given it.
    string match -qr '\$status|^\s*(and|or|exit)(\s|;|$)' -- $__hfn_text; or return 0
    return $previous
end

# exit ends only the command, unless it is all of it.
function exit
    set -l code $status
    set -q argv[1]; and set code $argv[1]
    if set -q __hfn_handed; and not string match -qr '^\s*exit( +\d+)? *;?\s*$' -- $__hfn_NAME
        set -g __hfn_stopped $code
        __hfn_mark E
        __hfn_sh 'kill -INT $PPID; kill -INT $$'
    else
        builtin exit $code
    end
end

function __hfn_typed --on-event fish_preexec
    __hfn_mark C '' $__hfn_after
end

function __hfn_ended --on-event fish_postexec
    set -g __hfn_status $status
    __hfn_mark E
    # Looking for unread typing takes a program, which a quick success is spared. A fish
    # that Holdfast started is also told by a file when there may be a password.
    if set -q __hfn_handed; and test $__hfn_status != 0 -o $CMD_DURATION -ge 50; or test -e "$__hfn_drain_file"
        set -l unread (__hfn_sh 'modes=$(stty -g) && stty -icanon -echo min 0 time 0 && cat | wc -c; stty "$modes"' 2>/dev/null | string trim)
        test "$unread" = 0; or __hfn_mark U ";$unread"
    end
    set -e __hfn_handed
    __hfn_arm
end

function __hfn_done --on-event fish_prompt
    set -l code $status
    set -q __hfn_status; and set code $__hfn_status
    set -q __hfn_stopped; and set code $__hfn_stopped
    # After an exit that ended only the command, $status is that of the interrupt.
    set -e __hfn_interrupted
    set -q __hfn_stopped; and set -g __hfn_interrupted $code
    set -e __hfn_status
    set -e __hfn_stopped
    set -l place ''
    if test $PWD != $__hfn_cwd
        set place $PWD
        if not string match -qr "^[A-Za-z0-9/._-]{1,$__hfn_limit}\$" -- $PWD
            set place -
            for part in (__hfn_sh 'printf %s "$1" | od -An -v -tx1' sh $PWD | string replace -a ' ' '')
                __hfn_mark F ";$part"
            end
        end
    end
    set -g __hfn_cwd $PWD
    # These two keys clear the line before a trigger. The user's bindings load at the first prompt.
    if test $__hfn_serial = 0
        for mode in default insert
            bind -M $mode \ce end-of-line
            bind -M $mode \cu backward-kill-line
        end
    end
    set -g __hfn_serial (math $__hfn_serial + 1)
    __hfn_mark D ";$code;$__hfn_id;$place"
    # fish draws its prompt over the current row, which would wipe painted marks.
    __hfn_mark A '' $__hfn_after
end

function __hfn_arm
    function fish_prompt
        printf "%s> $__hfn_open%s$__hfn_close" (prompt_pwd) "B;$__hfn_serial"
    end
    function fish_right_prompt
    end
    function fish_mode_prompt
    end
    function fish_title
    end
end

__hfn_mark I ';t'
__hfn_mark I ";u"(string sub -l 40 -- "$USER")
__hfn_mark I ";h"(string sub -l 40 -- "$hostname")
__hfn_arm
