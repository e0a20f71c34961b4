# Holdfast's hook for PowerShell 5.1 and 7, run after the user's profile. Most of
# it is a module, out of reach of the user's variables and strict mode: $module
# holds prompt.ps1, status.ps1 and output.ps1.

# Only for this script, whatever the profile has set.
$WhatIfPreference, $ConfirmPreference, $VerbosePreference, $DebugPreference = $false, 'None', 'SilentlyContinue', 'SilentlyContinue'
Remove-Module PSReadLine -Force -ErrorAction Ignore
$global:OutputEncoding = [Text.UTF8Encoding]::new($false)
try { [Console]::OutputEncoding = [Console]::InputEncoding = $global:OutputEncoding } catch { }
# A progress bar is drawn over the output, and cannot be told from it afterwards.
$global:ProgressPreference = 'SilentlyContinue'
foreach ($entry in $settings.exports.GetEnumerator()) {
    # Only where it differs, since older versions of .NET delete a variable that is set to nothing.
    if ([Environment]::GetEnvironmentVariable($entry.Key) -cne $entry.Value) { [Environment]::SetEnvironmentVariable($entry.Key, $entry.Value) }
}
if ($settings.start -and $settings.start -ne $PWD.ProviderPath) { Set-Location -LiteralPath $settings.start -ErrorAction Ignore }

# Windows comes with scripts switched off, which stops npm and Activate.ps1. This
# process gets PowerShell 7's default instead, unless somebody has chosen a policy.
if ($global:Error.Count -and $global:Error[0].Exception -is [Management.Automation.PSSecurityException]) {
    $global:Error.RemoveAt(0)
    try {
        if (-not (Get-ExecutionPolicy -List | Where-Object ExecutionPolicy -NE Undefined)) { Set-ExecutionPolicy RemoteSigned -Scope Process -Force }
    } catch { }
}

if ($PSVersionTable.PSVersion.Major -lt 6) { $null = New-Module -Name HoldfastUtf8 -ArgumentList 'utf8' -ScriptBlock $utf8 }
$null = New-Module -Name Holdfast -ArgumentList $settings -ScriptBlock $module

# An alias outranks a function, so a theme or PSReadLine may define these freely.
function global:PSConsoleHostReadLine { __hf_read }
Set-Alias -Scope Global -Force -Option ReadOnly prompt __hf_prompt
Set-Alias -Scope Global -Force -Option ReadOnly PSConsoleHostReadLine __hf_read
