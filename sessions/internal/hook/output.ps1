# Shows what a command returns. PowerShell's own Out-Default gives every object the
# columns of the first, and drops those that do not fit the terminal. The host
# calls this function in its place. Programs keep their terminal, since PowerShell
# goes by the name alone.

# Objects with a layout of their own get the terminal's width, and the rest this one.
$width = 4096
# A table's columns are sized by the rows of its first 300 ms.
$sizingTime = 250
$since = [Diagnostics.Stopwatch]::new()
$hasView = @{}
$formatted = 'Microsoft.PowerShell.Commands.Internal.Format'
# A pipeline runs in the scope that made it, which must outlive any function here.
$formatterScope = [psmoduleinfo]::new($true)
# The open table or list: its pipeline, its objects' type and, if they have no
# layout of their own, their properties and the longest value of each.
$formatter = $typeName = $columns = $widths = $null

# A transcript misses what $Host.UI.WriteLine writes. And in a nested prompt it
# ignores a command's output until the real Out-Default has run. Both cures are
# slow, so they wait for a transcript: that of a policy or profile, or a later one.
$transcribing = try { [Management.Automation.Host.PSHostUserInterface].GetProperty('IsTranscribing', [Reflection.BindingFlags]'Instance, NonPublic').GetValue($Host.UI) } catch { $true }

function Start-Transcript {
    <#
    .ForwardHelpTargetName Microsoft.PowerShell.Host\Start-Transcript
    .ForwardHelpCategory Cmdlet
    #>
    $script:transcribing = $true
    Microsoft.PowerShell.Core\Out-Default
    Microsoft.PowerShell.Host\Start-Transcript @args
}

# Calling a function costs more than formatting a row, so the usual cases are inline.
function Out-Default {
    param($InputObject, [switch]$Transcript)
    process {
        if (-not ($script:formatter -or $script:transcribing) -and ($_ -is [string] -or $_ -is [int])) { return $Host.UI.WriteLine($_) }
        $succeeded = $?
        $value = $_
        if ($null -eq $value) { $value = $InputObject }
        # An error that left this function would be piped back into it, which breaks the host.
        try {
            $fits = $script:formatter -and $value.pstypenames[0] -eq $script:typeName
            if ($fits -and $script:columns) {
                $i = 0
                foreach ($property in $value.psobject.Properties) {
                    $cell = if ($script:widths) { "$($property.Value)" }
                    if ($property.Name -ne $script:columns[$i] -or ($cell -and ($cell.Length -gt $script:widths[$i] -or $cell -like "*`n*"))) { $fits = $false }
                    $i++
                }
            }
            if ($fits) { $null = $script:formatter.Process($value) } elseif ($null -ne $value) { Write-Object $value }
        } catch { $Host.UI.WriteLine("$value") }
        if (-not $succeeded) { Microsoft.PowerShell.Utility\Write-Error 'sets $? again' -ErrorAction Ignore }
    }
    end {
        if ($script:formatter) {
            $succeeded = $?
            Complete-Output
            if (-not $succeeded) { Microsoft.PowerShell.Utility\Write-Error 'sets $? again' -ErrorAction Ignore }
        }
    }
}

function Write-Object($value) {
    $type, $name = $value.GetType(), $value.pstypenames[0]
    if ($type.Name -eq 'FormatStartData') {
        # Columns that are not sized by their values spread over whatever width they get.
        $first = @($value.shapeInfo.tableColumnInfoList)[0]
        $sized = $value.shapeInfo.GetType().Name -like 'List*' -or ($first -and ($value.autosizeInfo -or -not $first.width))
        Start-Output $(if ($sized) { 'wide' } else { 'host' })
        $script:typeName = "$formatted.FormatEntryData"
    } elseif ($value -is [string] -or $type.IsPrimitive -or $type.IsEnum -or $value -is [Management.Automation.ErrorRecord] -or $type.Namespace -eq $formatted) {
        # These appear between a table's rows, and leave it open.
        if (-not $script:formatter) { Start-Output host }
    } elseif ($value -is [Collections.IList]) {
        foreach ($item in $value) { if ($null -ne $item -and -not [object]::ReferenceEquals($item, $value)) { Write-Object $item } }
        return
    } else {
        if (-not $hasView.ContainsKey($name)) { $hasView[$name] = Test-View $value }
        # Files and folders share one table.
        $continues = $name -eq $script:typeName -or ($value -is [IO.FileSystemInfo] -and $script:typeName -like 'System.IO.*Info')
        if (-not $hasView[$name]) { Select-Layout $value $continues }
        elseif (-not $continues) { Start-Output $(if ($value -is [Collections.IDictionary]) { 'wide' } else { 'host' }) }
        $script:typeName = $name
    }
    $null = $script:formatter.Process($value)
}

# Reports whether PowerShell has a layout of its own for an object.
function Test-View($value) {
    if ($value -is [Collections.IEnumerable] -or $value.PSStandardMembers.DefaultDisplayPropertySet) { return $true }
    $names = $value.pstypenames -notmatch '^System\.(Object|Management\.Automation\.PSCustomObject)$' -replace '[][*?`]', '`$0'
    $version = "$($PSVersionTable.PSVersion.Major).$($PSVersionTable.PSVersion.Minor)"
    [bool]($names -and (Microsoft.PowerShell.Utility\Get-FormatData -TypeName $names -PowerShellVersion $version -ErrorAction Ignore))
}

# Starts a new table or list for an object that the open one would not show whole.
# Up to four properties make a table, unless a value is very long or has several lines.
function Select-Layout($value, $continues) {
    $properties = @($value.psobject.Properties)
    $cells = @(if ($properties.Count -le 4) { foreach ($property in $properties) { "$($property.Value)" } })
    $table = $cells.Count -and (-join $cells).Length -le $width / 4 -and -not ($cells -like "*`n*")
    $continues = $continues -and "$($properties.Name)" -eq "$script:columns" -and $table -eq [bool]$script:widths
    for ($i = 0; $continues -and $table -and $i -lt $cells.Count; $i++) {
        if ($cells[$i].Length -le $script:widths[$i]) { continue }
        $script:widths[$i] = $cells[$i].Length
        # A last column of text takes whatever room it needs.
        $continues = $since.ElapsedMilliseconds -lt $sizingTime -or ($i -eq $cells.Count - 1 -and $properties[$i].Value -is [string])
    }
    if ($continues) { return }
    Start-Output $(if ($cells.Count -and -not $table) { 'list' } else { 'wide' })
    $script:columns = @($properties.Name)
    if ($table) { $script:widths = @(for ($i = 0; $i -lt $cells.Count; $i++) { [Math]::Max($cells[$i].Length, $properties[$i].Name.Length) }) }
}

function Start-Output($layout) {
    if ($script:formatter) { Complete-Output }
    $script:formatter = . $formatterScope {
        param($layout, $width)
        # 5.1 pads each line to the width.
        $trim = if ($PSVersionTable.PSVersion.Major -lt 6) { { process { $_.TrimEnd() } } } else { 'Microsoft.PowerShell.Utility\Write-Output' }
        $pipeline = switch ($layout) {
            host { { Microsoft.PowerShell.Core\Out-Host } }
            wide { { Microsoft.PowerShell.Utility\Out-String -Stream -Width $width | & $trim | Microsoft.PowerShell.Core\Out-Host } }
            list { { Microsoft.PowerShell.Utility\Format-List | Microsoft.PowerShell.Utility\Out-String -Stream -Width $width | & $trim | Microsoft.PowerShell.Core\Out-Host } }
        }
        $steps = $pipeline.GetSteppablePipeline()
        $steps.Begin($true)
        $steps
    } $layout $width
    $since.Restart()
}

function Complete-Output {
    $last = $script:formatter
    $script:formatter = $script:typeName = $script:columns = $script:widths = $null
    try { $null = $last.End() } catch { } # Ctrl-C may have stopped it
}
