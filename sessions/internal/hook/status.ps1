# Works out the exit code that bash would give: that of the last statement.

# A function, block or script counts as a success even if the program that it
# ends with has failed. These functions follow last statements down to a program.
function Test-EndsInProgram($block, $depth) {
    if ($block -is [Management.Automation.Language.ScriptBlockAst]) {
        $block = if ($block.EndBlock.Statements) { $block.EndBlock } else { $block.ProcessBlock }
        $returns = if ($block) { @($block.FindAll({ $args[0] -is [Management.Automation.Language.ReturnStatementAst] }, $false)) }
    } else { $returns = $null }
    if ($depth -gt 12 -or -not $block.Statements) { return $false }
    $last = @($block.Statements)[-1]
    if (-not $returns) { return Test-RunsProgramLast $last ($depth + 1) }
    # Which of its ends the block came to is not known. One that is a program counts
    # if no other program can have set the code before a return that is none.
    $programs, $others = @($returns).Where({ Test-RunsProgramLast $_ ($depth + 1) }, 'Split')
    if (-not $programs -and -not (Test-RunsProgramLast $last ($depth + 1))) { return $false }
    -not $others -or -not (Test-ProgramBefore $others[-1] $block $depth)
}

# Reports whether a program may have run before a node: in the code that encloses
# it, or in the command before its last statement. A program that is returned has
# ended its block, and so is left out.
function Test-ProgramBefore($node, $enclosing, $depth) {
    $isCall = { $args[0] -is [Management.Automation.Language.CommandAst] -and $args[0].Parent.Parent -isnot [Management.Automation.Language.ReturnStatementAst] }
    foreach ($place in ($enclosing, $node), ($script:ast, @($script:ast.EndBlock.Statements)[-1])) {
        foreach ($call in $place[0].FindAll($isCall, $false)) {
            if ($call.Extent.EndOffset -le $place[1].Extent.StartOffset -and (Test-Call $call ($depth + 4))) { return $true }
        }
    }
    $false
}

function Test-RunsProgramLast($statement, $depth) {
    switch -Regex ($statement.GetType().Name) {
        '^Assignment' { return Test-RunsProgramLast $statement.Right $depth }
        '^Return' { return $statement.Pipeline -and (Test-RunsProgramLast $statement.Pipeline $depth) }
        '^PipelineChain' {
            # A failure on the left of && ends the chain.
            return (Test-RunsProgramLast $statement.RhsPipeline $depth) -or
                ($statement.Operator -eq 'AndAnd' -and (Test-RunsProgramLast $statement.LhsPipelineChain $depth))
        }
        '^(Command|Convert)Expression' { return Test-RunsProgramLast @($statement.Expression, $statement.Child).Where({ $_ })[0] $depth }
        '^ParenExpression' { return Test-RunsProgramLast $statement.Pipeline $depth }
        '^(Sub|Array)Expression' { return Test-EndsInProgram $statement.SubExpression $depth }
        '^InvokeMember' { return "$($statement.Member)" -eq 'ForEach' -and (Test-EndsInProgram @($statement.Arguments)[0].ScriptBlock $depth) }
        '^(For|ForEach|While|DoWhile|DoUntil)Statement' { return Test-EndsInProgram $statement.Body $depth }
        '^(If|Switch)Statement' { return Test-Branches $statement $depth }
        '^TryStatement' {
            # A finally block cleans up, and leaves the code alone. A catch block that ran has handled it.
            $caught = $statement.CatchClauses -and (Test-NewError)
            return (-not $caught -and (Test-EndsInProgram $statement.Body $depth)) -or (Test-EndsInProgram $statement.Finally $depth)
        }
    }
    if ($statement.Background) { return $false }
    # As at the top level, a program counts wherever it is in a pipeline.
    foreach ($element in $statement.PipelineElements) {
        $found = if ($element.CommandElements) { Test-Call $element $depth } else { Test-RunsProgramLast $element $depth }
        if ($found) { return $true }
    }
    $false
}

# Which branch ran is not known. The code counts if every branch ends in a
# program, or if one does and no program before them can have set it.
function Test-Branches($statement, $depth) {
    $branches = @($statement.Clauses | Microsoft.PowerShell.Core\ForEach-Object Item2) + $statement.ElseClause + $statement.Default
    $ending = @($branches.Where({ Test-EndsInProgram $_ $depth })).Count
    if ($ending -eq 0 -or $ending -gt $statement.Clauses.Count) { return $ending -gt 0 }
    $enclosing = $statement
    while ($enclosing -isnot [Management.Automation.Language.ScriptBlockAst]) { $enclosing = $enclosing.Parent }
    -not (Test-ProgramBefore $statement.Clauses[0].Item2 $enclosing $depth)
}

function Test-Call($call, $depth) {
    $words, $name = $call.CommandElements, $call.GetCommandName()
    $command = if ($name) { $ExecutionContext.InvokeCommand.GetCommand($name, 'All') }
    elseif ($words[0].VariablePath) { $ExecutionContext.SessionState.PSVariable.GetValue("global:$($words[0].VariablePath.UserPath)") }
    if ($command -is [string]) { $command = $ExecutionContext.InvokeCommand.GetCommand($command, 'All') }
    if ($command.ResolvedCommand) { $command = $command.ResolvedCommand }
    if ($command.CommandType -eq 'Application') { return $true }
    # A name that is worked out as it runs, such as & "$tools/build", is nearly always a program's.
    if (-not $name -and -not $command -and -not $words[0].ScriptBlock) { return $true }
    $inner = if ($command -is [scriptblock]) { $command.Ast }
    elseif (-not $name) { $words[0].ScriptBlock }
    elseif ($command.Name -eq 'Invoke-Expression') { [Management.Automation.Language.Parser]::ParseInput("$($words[$words.Count - 1].Value)", [ref]$null, [ref]$null) }
    elseif ($command.Name -in 'ForEach-Object', 'Invoke-Command', 'Measure-Command') { @($words.Where({ $_.ScriptBlock }))[-1].ScriptBlock }
    elseif ($command.ScriptBlock.Ast.Body) { $command.ScriptBlock.Ast.Body }
    else { $command.ScriptBlock.Ast }
    Test-EndsInProgram $inner $depth
}

function Test-NewError { $global:Error.Count -and -not [object]::ReferenceEquals($global:Error[0], $script:lastError) }

# The code of a command that PowerShell takes for a failure.
function Get-FailureStatus {
    $native = $ExecutionContext.SessionState.PSVariable.GetValue('global:LASTEXITCODE')
    $history = Microsoft.PowerShell.Core\Get-History -Count 1
    if ($history.ExecutionStatus -eq 'Stopped') { return 130 }
    if ($history.ExecutionStatus -eq 'Failed') { return 1 }
    $isNew = Test-NewError
    if ($isNew -and $global:Error[0].Exception -is [Management.Automation.PSSecurityException]) {
        $Host.UI.WriteLine('The execution policy blocks this script. Run the program itself, such as npm.cmd, or ask the user to run: Set-ExecutionPolicy RemoteSigned -Scope CurrentUser')
    }
    # A definition or an empty loop leaves $? as the command before left it.
    $setsStatus = @($script:ast.EndBlock.Statements)[-1] -is [Management.Automation.Language.PipelineBaseAst]
    if ($null -eq $native -or $native -is [psobject]) { return [int]($isNew -or $setsStatus -or -not $script:failed) }
    # 5.1 takes a program's redirected stderr for failure, whatever its code.
    if ($isNew -and $global:Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { return [int]$native }
    if (-not $native) { return 1 }
    if ($isNew) {
        $source = $global:Error[0].InvocationInfo
        $final = @($script:ast.EndBlock.Statements)[-1].Extent
        $line, $column = $source.ScriptLineNumber, $source.OffsetInLine
        $inFinal = $line -gt $final.StartLineNumber -or ($line -eq $final.StartLineNumber -and $column -ge $final.StartColumnNumber)
        if ($inFinal -and $source.MyCommand.CommandType -ne 'Application' -and -not $source.ScriptName) { return 1 }
    }
    [int]$native
}
