# Takes commands and prints marks. It calls as few cmdlets and functions as it can
# on the way to a successful prompt, since each is slow.
#
# Commands run in a nested prompt, where exit leaves only that prompt. The outer
# one then notes the code, shows nothing, and enters a nested prompt again.

param($settings)
Set-StrictMode -Off
$ErrorActionPreference = 'Continue'
$handover = [IO.Path]::Combine($settings.dir, 'command')
$drain = [IO.Path]::Combine($settings.dir, 'drain')
$open, $close = $settings.open, $settings.close
$break = if ($settings.painted) { "`r`n" } else { '' }
# There, Console.ReadLine loses what is not ASCII, and in 5.1 stops at 254 characters.
$windows = [IO.Path]::DirectorySeparatorChar -eq '\'
$serial = 0; $id = $moved = '0'; $cwd = $lastSpot = $target = ''; $status = 0
$ran = $failed = $unmarked = $nested = $entering = $cannotNest = $false
$ast = $lastError = $outerText = $knownPrompt = $userPrompt = $suspended = $null

function Get-Mark($kind, $rest) { "$open$kind;$script:serial$rest$close" }

# Typing meant for the command, a password above all, must not reach the shell.
function Clear-Typing {
    $Host.UI.Write((Get-Mark E))
    $rounds = $count = 0
    do {
        $more = [IO.File]::Exists([IO.Path]::Combine($settings.dir, 'typing')) -and ++$rounds -le 200
        while ([Console]::KeyAvailable) { $null = [Console]::ReadKey($true); $count++ }
        [Threading.Thread]::Sleep(50)
    } while ($more -or [Console]::KeyAvailable)
    if ($count) { $Host.UI.Write((Get-Mark U ";$count")) }
}

# Calls the user's prompt function, in which zoxide and its kin do their work.
function Invoke-UserPrompt {
    $Host.UI.Write((Get-Mark E))
    $native = $ExecutionContext.SessionState.PSVariable.GetValue('global:LASTEXITCODE')
    try { $null = & $script:userPrompt } catch { }
    $global:LASTEXITCODE = $native
}

# PowerShell acts on Ctrl-C in a thread of its own, which stops whatever runs by
# then. If a program has died of Ctrl-C first, this gives that thread something
# to stop other than the next command.
function Wait-Break {
    if ((Microsoft.PowerShell.Core\Get-History -Count 1).ExecutionStatus -eq 'Stopped') { return }
    $Host.UI.Write((Get-Mark E))
    Microsoft.PowerShell.Utility\Start-Sleep -Seconds 1
}

# Notes the folder after a move, and returns what the mark says of it.
function Update-Folder($location) {
    $now = if ($location.Provider.Name -eq 'FileSystem') { $location.ProviderPath } else { $location.Path }
    if ($now -ceq $script:cwd) { return '' }
    $script:cwd = $now
    if (-not $settings.painted) { return $now.Replace('%', '%25').Replace("`n", '%0A').Replace("`a", '%07').Replace([string][char]27, '%1B') }
    try { [IO.File]::WriteAllText([IO.Path]::Combine($settings.dir, 'cwd'), $now); '-' } catch { '' }
}

function __hf_prompt {
    $succeeded = $?
    $outer = -not $global:NestedPromptLevel -and -not $script:cannotNest
    # The host would replace an empty prompt with its own, so this one is a mark that says nothing.
    if ($outer -and $script:outerText) { $script:nested = $false; return Get-Mark Q ';' }
    $ended = $script:ran
    if ($ended) {
        $native = $ExecutionContext.SessionState.PSVariable.GetValue('global:LASTEXITCODE')
        if ($outer -and $script:nested) { $script:status = [int]$native }
        elseif (-not $succeeded) { $script:status = Get-FailureStatus }
        elseif ($native -and $native -isnot [psobject] -and (Test-EndsInProgram $script:ast 0)) { $script:status = [int]$native }
        else { $script:status = 0 }
        $script:ran = $false
    }
    if ($script:formatter) { Complete-Output }
    if ($script:suspended) { Resume-Settings }
    if ($outer -and -not $script:entering) { $script:nested = $false; return Get-Mark E }
    if ($outer) { $script:cannotNest = $true }
    $script:nested, $script:entering, $script:failed, $script:unmarked = $true, $false, (-not $succeeded), $true
    # The codes of a program that Ctrl-C has ended, on Unix and on Windows.
    if ($ended -and $script:status -in 130, -1073741510) { Wait-Break }
    $current = $function:prompt
    if ($current -ne $script:knownPrompt) {
        $script:knownPrompt = $current
        # PowerShell's own has this link to its help, and does nothing.
        $script:userPrompt = if ("$current" -notlike '*LinkID=225750*') { $current }
    }
    if ($script:userPrompt) { Invoke-UserPrompt }
    if ([IO.File]::Exists($drain)) { Clear-Typing }
    $location = $ExecutionContext.SessionState.Path.CurrentLocation
    # ProviderPath is slow, so it is resolved only after a move.
    $spot = $location.Path + '|' + $location.Drive.Root
    $place = ''
    if ($spot -cne $script:lastSpot) {
        $place = Update-Folder $location
        $script:lastSpot = $spot
    }
    $script:unmarked = $false
    $n = ++$script:serial
    "${open}D;$n;$script:status;$script:id;$place$close${open}A;$n${close}PS $script:cwd> ${open}B;$n$close"
}

function Deny-Command($reason) {
    $Host.UI.WriteErrorLine($reason)
    $script:ran, $script:status = $false, 1
    ''
}

function Deny-Syntax($errors) { Deny-Command "ParserError: $([Management.Automation.ParseException]::new($errors).Message)" }

# Enters a command's folder, and returns the error if it cannot.
function Enter-Folder($folder) {
    try { Microsoft.PowerShell.Management\Set-Location -LiteralPath $folder -ErrorAction Stop } catch { $_.Exception.Message }
}

# Version managers such as fnm follow the folder by replacing cd.
function Invoke-UserCd {
    if ("$alias:cd" -ne 'Set-Location') { try { $null = cd . } catch { } }
}

function Write-TypedMark($text) {
    try { [IO.File]::WriteAllText([IO.Path]::Combine($settings.dir, "line.$script:serial.1"), $text) } catch { }
    $Host.UI.Write("$(Get-Mark C ';1;0')$break")
}

# A tmux or screen server outlives the session, and gives its environment to the
# owner's own windows. So a command that starts one runs without Holdfast's settings.
function Suspend-Settings {
    $starts = { $args[0] -is [Management.Automation.Language.CommandAst] -and $args[0].GetCommandName() -match '(^|/)(tmux|screen)$' }
    if (-not $script:ast.Find($starts, $true)) { return }
    $script:suspended = $settings.exports + @{ HISTFILE = ''; HOLDFAST_SESSION = $env:HOLDFAST_SESSION }
    foreach ($entry in $script:suspended.GetEnumerator()) {
        if ([Environment]::GetEnvironmentVariable($entry.Key) -ceq $entry.Value) { [Environment]::SetEnvironmentVariable($entry.Key, [NullString]::Value) }
    }
}

function Resume-Settings {
    foreach ($entry in $script:suspended.GetEnumerator()) {
        if ($null -eq [Environment]::GetEnvironmentVariable($entry.Key)) { [Environment]::SetEnvironmentVariable($entry.Key, $entry.Value) }
    }
    $script:suspended = $null
}

# After || or &&, PowerShell takes exit for an unknown program, and goes on with
# the next statement. Inside $() it is the keyword.
function Repair-ChainedExit($text) {
    $chained = {
        $args[0] -is [Management.Automation.Language.CommandAst] -and $args[0].Extent.Text -match '^exit(\s|$)' -and
        $args[0].Parent.PipelineElements.Count -eq 1 -and $args[0].Parent.Parent.RhsPipeline -eq $args[0].Parent
    }
    $added = $done = 0
    foreach ($call in $script:ast.FindAll($chained, $true)) {
        if ($call.Extent.StartOffset -lt $done) { continue }
        $done = $call.Extent.EndOffset
        $text = $text.Insert($done + $added, ')').Insert($call.Extent.StartOffset + $added, '$(')
        $added += 3
    }
    $errors = $null
    $null = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$errors)
    if ($errors) { Deny-Syntax $errors } else { $text }
}

# What the outer prompt runs: a command that was left for it, or a nested prompt.
function Get-OuterLine {
    if (-not $script:outerText) {
        $script:entering = $true
        return '$Host.EnterNestedPrompt()'
    }
    $text, $script:outerText = $script:outerText, $null
    $global:LASTEXITCODE = $script:outerCode
    $text
}

# The host calls this for each command line. What it returns runs at the top
# level, so nothing is typed that the console could mangle.
function __hf_read {
    if (-not $script:nested) { return Get-OuterLine }
    # After Ctrl-C in a prompt function, the host shows a prompt of its own, without marks.
    if ($script:unmarked) {
        $failedBefore, $promptBefore, $script:userPrompt = $script:failed, $script:userPrompt, $null
        $Host.UI.Write((__hf_prompt))
        $script:failed, $script:userPrompt = $failedBefore, $promptBefore
    }
    $typed = ''
    while ($true) {
        $line = if ($windows) { $Host.UI.ReadLine() } else { [Console]::ReadLine() }
        if ($null -eq $line -or $line.EndsWith('__hf_cancel', 'Ordinal')) { return '' }
        $handed = $line.EndsWith(' __hf', 'Ordinal')
        $text = $typed + $line
        if ($handed) {
            # The handed-over command runs once.
            if (-not [IO.File]::Exists($handover)) { return '' }
            $parts = [IO.File]::ReadAllText($handover).Split([char]0)
            if ($parts.Length -lt 4 -or -not $parts[0] -or $parts[0] -eq $script:id) { return '' }
            if ($parts[0] -eq $script:moved) { $parts[1] = $script:target }
            $moves = $parts[1] -and $parts[1] -cne $script:cwd
            $problem = if ($moves) { Enter-Folder $parts[1] }
            # After a move, the command waits until the user's hooks have seen the new folder.
            if ($moves -and -not $problem -and $parts[0] -ne $script:moved) {
                $script:moved, $script:target = $parts[0], $ExecutionContext.SessionState.Path.CurrentLocation.Path
                $Host.UI.Write((Get-Mark M))
                Invoke-UserCd
                return ''
            }
            $script:id, $script:status, $text = $parts[0], 0, $parts[2]
            $Host.UI.Write("${open}R;$script:serial;$script:id$close$break")
            if ($problem) { return Deny-Command $problem }
        }
        $errors = $null
        $script:ast = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$errors)
        if ($handed -or -not $errors -or -not $errors[0].IncompleteInput) { break }
        $typed = "$text`n"
        $Host.UI.Write("$(Get-Mark P)>> ")
    }
    $statements = $script:ast.EndBlock.Statements
    if (-not $errors -and -not $statements -and $text -notmatch '(?m)^\s*[^#\s]') { return '' }
    if (-not $handed) { Write-TypedMark $text }
    if ($errors) { return Deny-Syntax $errors }
    # A wrapped value reads the same, but shows whether a program has set it since.
    $native = $ExecutionContext.SessionState.PSVariable.GetValue('global:LASTEXITCODE')
    if ($null -ne $native) { $global:LASTEXITCODE = $native = [psobject]$native }
    $script:lastError = if ($global:Error.Count) { $global:Error[0] }
    $script:ran = $script:unmarked = $true
    if ($script:transcribing) { Microsoft.PowerShell.Core\Out-Default }
    if ($text -notmatch 'exit|Enter-PS|etsn|tmux|screen') { return $text }
    if (-not $windows) { Suspend-Settings }
    # An exit by itself ends the shell, and Enter-PSSession refuses a nested prompt.
    if ($global:NestedPromptLevel -eq 1 -and
        ($text -match 'Enter-PS|\betsn\b' -or ($statements.Count -eq 1 -and $statements[0] -is [Management.Automation.Language.ExitStatementAst]))) {
        $script:outerText, $script:outerCode = $text, $native
        return 'exit'
    }
    if ($text -match '(\|\||&&)\s*exit') { Repair-ChainedExit $text } else { $text }
}

# Nothing about the terminal tells whether Read-Host waits, or for what.
function Read-Host {
    <#
    .ForwardHelpTargetName Microsoft.PowerShell.Utility\Read-Host
    .ForwardHelpCategory Cmdlet
    #>
    [CmdletBinding()]
    param([Parameter(Position = 0, ValueFromRemainingArguments)][AllowNull()]$Prompt, [switch]$AsSecureString, [switch]$MaskInput)
    $Host.UI.Write((Get-Mark Q $(if ($AsSecureString -or $MaskInput) { ';secret' } else { ';input' })))
    try { Microsoft.PowerShell.Utility\Read-Host @PSBoundParameters } finally { $Host.UI.Write((Get-Mark Q ';')) }
}
