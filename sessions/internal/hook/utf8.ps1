# Makes UTF-8 the default of Windows PowerShell 5.1's file cmdlets, as it is in 7.
# 5.1 can write that encoding only with a byte order mark, which breaks JSON and
# shell scripts. So each cmdlet that writes gets a proxy, which removes the mark
# from a file that had none. The > operator calls Out-File by name.

param($encoding)
Set-StrictMode -Off

foreach ($name in 'Get-Content', 'Import-Csv', 'Select-String') { $global:PSDefaultParameterValues["${name}:Encoding"] = 'utf8' }

function Test-Mark($file) {
    if (-not [IO.File]::Exists($file)) { return $false }
    $stream = [IO.File]::Open($file, 'Open', 'Read', 'ReadWrite')
    try { $stream.ReadByte() -eq 0xEF -and $stream.ReadByte() -eq 0xBB -and $stream.ReadByte() -eq 0xBF } finally { $stream.Dispose() }
}

# Adds the files that a call names to $files, with whether each has a mark.
function Add-Target($files, $bound, $paths) {
    foreach ($name in 'Path', 'FilePath', 'LiteralPath') {
        foreach ($path in $bound[$name]) {
            $provider = $drive = $null
            try {
                $found = $paths.GetUnresolvedProviderPathFromPSPath($path, [ref]$provider, [ref]$drive)
                if ($provider.Name -ne 'FileSystem') { continue }
                if ($name -ne 'LiteralPath' -and [WildcardPattern]::ContainsWildcardCharacters($path)) { $found = @($found) + $paths.GetResolvedProviderPathFromPSPath($path, [ref]$provider) }
                foreach ($file in $found) { if (-not $files.ContainsKey($file)) { $files[$file] = Test-Mark $file } }
            } catch { } # the cmdlet reports a bad path
        }
    }
}

# The file is rewritten in place, which keeps its permissions and links.
function Remove-Mark($file) {
    if (-not (Test-Mark $file)) { return }
    # 5.1 needs the mark to read a script that is not ASCII.
    if ($file -match '\.ps[dm]?1$' -and [IO.File]::ReadAllText($file) -match '[^\x00-\x7F]') { return }
    $stream, $buffer = [IO.File]::Open($file, 'Open', 'ReadWrite', 'Read'), [byte[]]::new(1MB)
    try {
        for ($at = 0L; $at + 3 -lt $stream.Length; $at += $count) {
            $stream.Position = $at + 3
            $count = $stream.Read($buffer, 0, $buffer.Length)
            $stream.Position = $at
            $stream.Write($buffer, 0, $count)
        }
        $stream.SetLength($at)
    } finally { $stream.Dispose() }
}

$writers = 'Set-Content', 'Add-Content', 'Out-File', 'Export-Csv'
foreach ($name in $writers) {
    $cmdlet = [Management.Automation.CommandMetadata]::new((Get-Command $name -CommandType Cmdlet))
    $proxy = [Management.Automation.ProxyCommand]
    $dynamic = if ($name -like '*-Content') { "dynamicparam { $($proxy::GetDynamicParam($cmdlet)) }" }
    $null = New-Item "function:script:$name" -Value @"
$($proxy::GetCmdletBindingAttribute($cmdlet))
param($($proxy::GetParamBlock($cmdlet)))
$dynamic
begin {
    `$targets, `$paths = @{}, `$PSCmdlet.SessionState.Path
    `$ours = -not (`$PSBoundParameters.ContainsKey('Encoding') -or `$PSBoundParameters.ContainsKey('AsByteStream'))
    if (`$ours) { Add-Target `$targets `$PSBoundParameters `$paths }
    `$piped = -not (`$PSBoundParameters.Keys -like '*Path')
    if (`$ours -and (`$targets.Count -or `$piped)) { `$PSBoundParameters['Encoding'] = '$encoding' }
    $($proxy::GetBegin($cmdlet))
}
process {
    if (`$ours -and `$piped) { Add-Target `$targets `$PSBoundParameters `$paths }
    $($proxy::GetProcess($cmdlet))
}
end {
    $($proxy::GetEnd($cmdlet))
    foreach (`$file in `$targets.Keys) { if (-not `$targets[`$file] -and -not `$PSBoundParameters['WhatIf']) { try { Remove-Mark `$file } catch { } } }
}
"@
}
Export-ModuleMember -Function $writers
