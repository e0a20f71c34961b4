# Holdfast's launcher for Windows PowerShell 5.1 and PowerShell 7. It downloads
# the binary for this machine, checks its SHA-256 and commit, and pairs it with
# the relay.
#
#   start.ps1    runs it from a temporary folder, and removes it afterwards.
#   install.ps1  keeps it in HOLDFAST_INSTALL_DIR (%LOCALAPPDATA%\Programs\Holdfast), on PATH.
#
# This runs inside the caller's shell. The block keeps its names to itself, and
# failures throw, because "exit" would close the window.
& {
    $mode = '@MODE@'
    $relay = '@RELAY@'
    $downloads = '@DOWNLOADS@'
    $commit = '@COMMIT@'
    $binaries = '@BINARIES@'

    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue' # the progress bar slows 5.1's downloads severely
    $windows = [Environment]::OSVersion.Platform -eq 'Win32NT'
    $extension = if ($windows) { '.exe' } else { '' }

    function Get-Platform {
        if ($windows) {
            $os = 'windows'
            $arch = if ($env:PROCESSOR_ARCHITEW6432) { $env:PROCESSOR_ARCHITEW6432 } else { $env:PROCESSOR_ARCHITECTURE }
        } else {
            $os = if ($IsMacOS) { 'darwin' } else { 'linux' }
            $arch = [Runtime.InteropServices.RuntimeInformation]::OSArchitecture
        }
        "$os-$arch".ToLowerInvariant() -replace 'x64$', 'amd64'
    }

    function Get-ExpectedDigest($program) {
        foreach ($line in $binaries -split '\r?\n') {
            $digest, $name = $line -split ' '
            if ($name -eq "$program-$platform$extension") { return $digest }
        }
    }

    # Get-FileHash goes missing in 5.1 when it inherits version 7's module path.
    function Get-Digest($path) {
        $stream = [IO.File]::OpenRead($path)
        try { $hash = [Security.Cryptography.SHA256]::Create().ComputeHash($stream) } finally { $stream.Dispose() }
        [BitConverter]::ToString($hash).Replace('-', '').ToLowerInvariant()
    }

    # Starts a program on this console, whatever pipeline the script is part of.
    function Start-Program($path, $arguments, [switch]$Capture) {
        $info = New-Object Diagnostics.ProcessStartInfo $path, $arguments
        $info.UseShellExecute = $false
        $info.RedirectStandardOutput = [bool]$Capture
        $info.WorkingDirectory = (Get-Location -PSProvider FileSystem).ProviderPath
        if ($mode -eq 'start') { $info.EnvironmentVariables['HOLDFAST_TEMPORARY'] = '1' }
        [Diagnostics.Process]::Start($info)
    }

    # Ctrl-C reaches the program too. The wait outlasts it, so that the program
    # has ended by the time its folder is removed.
    function Invoke-Holdfast($path, $arguments) {
        $process = Start-Program $path $arguments
        try {
            $process.WaitForExit()
            if ($process.ExitCode -ne 0) { throw "holdfast $arguments ended with code $($process.ExitCode)." }
        } finally { $process.Dispose() }
    }

    # Downloads a program into $folder and returns its path, once its digest is right.
    function Get-Program($program) {
        $path = Join-Path $folder "$program$extension"
        $url = "$downloads/$program-$platform$extension"
        Write-Host "Downloading $url"
        # -OutFile would read brackets in the path as wildcards.
        [IO.File]::WriteAllBytes($path, (Invoke-WebRequest -UseBasicParsing -Uri $url).RawContentStream.ToArray())
        $actual, $expected = (Get-Digest $path), (Get-ExpectedDigest $program)
        if ($actual -ne $expected) {
            throw "The download's SHA-256 is $actual, not $expected. Nothing was run. Try again; if it happens twice, something is changing the download."
        }
        if (-not $windows) { (Start-Program chmod "755 `"$path`"").WaitForExit() }
        $path
    }

    function Assert-Commit($path) {
        $process = Start-Program $path version -Capture
        try {
            $version = $process.StandardOutput.ReadToEnd().Trim()
            $process.WaitForExit()
        } finally { $process.Dispose() }
        if (-not $version.Contains("(commit $commit,")) {
            throw "Expected commit $commit, but the download is '$version'. Restart or redeploy the relay."
        }
        Write-Host "Checked $version"
    }

    function Remove-Folder($path) {
        # A virus scanner may hold a program for a moment after it ends.
        foreach ($attempt in 1..20) {
            try { [IO.Directory]::Delete($path, $true); return } catch { [Threading.Thread]::Sleep(100) }
        }
        Write-Warning "Could not remove $path."
    }

    # Closing the window gives a launcher no time to tidy, so the next one does.
    function Remove-Abandoned($parent) {
        foreach ($path in [IO.Directory]::GetDirectories($parent, 'holdfast-launcher-*')) {
            if ($path -match 'holdfast-launcher-(\d{1,9})-[0-9a-f]{32}$' -and -not (Get-Process -Id $Matches[1] -ErrorAction Ignore)) {
                Remove-Item -LiteralPath $path -Recurse -Force -ErrorAction Ignore
            }
        }
    }

    # Windows lets a running program be renamed, but not replaced or deleted.
    function Install-Program($path) {
        $destination = Join-Path $target ([IO.Path]::GetFileName($path))
        $old = "$destination.$([guid]::NewGuid().ToString('N')).old"
        if ([IO.File]::Exists($destination)) { [IO.File]::Move($destination, $old) }
        try { [IO.File]::Move($path, $destination) } catch {
            if ([IO.File]::Exists($old)) { [IO.File]::Move($old, $destination) }
            throw
        }
        foreach ($file in [IO.Directory]::GetFiles($target, [IO.Path]::GetFileName($path) + '.*.old')) {
            if ($file -match '\.[0-9a-f]{32}\.old$') { Remove-Item -LiteralPath $file -Force -ErrorAction Ignore }
        }
        if ([IO.File]::Exists($old)) { Write-Host "A running copy keeps its version until you restart it." }
        Write-Host "Installed $destination"
    }

    # Goes through the registry, because .NET would expand the %VARIABLES% in the user's PATH for good.
    function Add-ToPath {
        $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        try {
            $saved = [string]$key.GetValue('Path', '', 'DoNotExpandEnvironmentNames')
            if (([Environment]::ExpandEnvironmentVariables($saved) -split ';' -replace '\\$') -notcontains $target) {
                $key.SetValue('Path', "$($saved.TrimEnd(';'));$target".TrimStart(';'), 'ExpandString')
                # Clearing any user variable makes .NET tell Explorer to read them all again.
                [Environment]::SetEnvironmentVariable('HOLDFAST_PATH_CHANGED', [NullString]::Value, 'User')
                Write-Host "Added $target to your PATH."
            }
        } finally { $key.Dispose() }
        if (($env:Path -split ';' -replace '\\$') -notcontains $target) { $env:Path = "$($env:Path.TrimEnd(';'));$target" }
    }

    $platform = Get-Platform
    if (-not (Get-ExpectedDigest holdfast)) {
        throw "$downloads has no binary for $($platform.Replace('-', '/')). Build one from the source with 'go build'. A relay offers Windows, Linux and macOS on amd64 and arm64 when it runs from the container image, or with HOLDFAST_BINARIES set to a release folder."
    }
    if (-not $relay) { $relay = $env:HOLDFAST_URL }
    if ($relay -match '["\\]') { throw "HOLDFAST_URL is not a URL: $relay" }
    if ($mode -eq 'start') {
        if (-not $relay) { throw "Name your relay first: `$env:HOLDFAST_URL = 'https://relay.example.com'" }
        $target = [IO.Path]::GetTempPath()
    } else {
        if (-not $windows) { throw 'On Linux and macOS, use install.sh.' }
        $target = if ($env:HOLDFAST_INSTALL_DIR) { $env:HOLDFAST_INSTALL_DIR } else { Join-Path $env:LOCALAPPDATA 'Programs\Holdfast' }
        $target = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($target).TrimEnd('\')
    }

    $folder = [IO.Directory]::CreateDirectory((Join-Path $target "holdfast-launcher-$PID-$([guid]::NewGuid().ToString('N'))")).FullName
    try {
        if ($windows) { Remove-Abandoned $target } else { (Start-Program chmod "700 `"$folder`"").WaitForExit() }
        $holdfast = Get-Program holdfast
        $desktop = if ($mode -eq 'install' -and (Get-ExpectedDigest holdfast-desktop)) { Get-Program holdfast-desktop }
        Assert-Commit $holdfast
        if ($mode -eq 'start') {
            Invoke-Holdfast $holdfast "pair `"$relay`""
            Invoke-Holdfast $holdfast device
            return
        }
        Install-Program $holdfast
        if ($desktop) { Install-Program $desktop }
    } finally { Remove-Folder $folder }

    Add-ToPath
    if ($relay) {
        Invoke-Holdfast (Join-Path $target holdfast.exe) "pair `"$relay`""
        Write-Host "Next: 'holdfast device', or 'holdfast autostart on' to start it at every logon."
    } else {
        Write-Host "Next: 'holdfast pair URL' for a relay, or 'holdfast connect' for a client on this machine."
    }
}
