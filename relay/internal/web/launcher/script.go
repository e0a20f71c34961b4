package launcher

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/protocol/build"
)

var (
	//go:embed launch.sh
	shellSource string
	//go:embed launch.ps1
	powerShellSource string
)

// A Script is one of the four launchers, by its file name.
type Script string

// The launchers.
const (
	StartShell        Script = "start.sh"
	StartPowerShell   Script = "start.ps1"
	InstallShell      Script = "install.sh"
	InstallPowerShell Script = "install.ps1"
)

// Scripts lists the launchers.
func Scripts() []Script {
	return []Script{StartShell, StartPowerShell, InstallShell, InstallPowerShell}
}

// Settings are what a launcher is made for.
type Settings struct {
	// Relay is the relay to pair with. A launcher made without one takes it
	// from HOLDFAST_URL when it runs.
	Relay string
	// Downloads is the URL of the folder that holds the binaries.
	Downloads string
	Manifest  build.Manifest
}

// Render returns the script's text.
func (s Script) Render(settings Settings) string {
	mode, language, _ := strings.Cut(string(s), ".")
	source, quote := shellSource, quoteShell
	if language == "ps1" {
		source, quote = powerShellSource, quotePowerShell
	}
	var binaries []string
	for _, name := range slices.Sorted(maps.Keys(settings.Manifest.Binaries)) {
		binaries = append(binaries, settings.Manifest.Binaries[name]+" "+name)
	}
	return strings.NewReplacer(
		"'@MODE@'", quote(mode),
		"'@RELAY@'", quote(settings.Relay),
		"'@DOWNLOADS@'", quote(strings.TrimRight(settings.Downloads, "/")),
		"'@COMMIT@'", quote(settings.Manifest.Commit),
		"'@BINARIES@'", quote("\n"+strings.Join(binaries, "\n")),
	).Replace(source)
}

func quoteShell(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// quotePowerShell doubles the typographic single quotes too, since PowerShell
// ends a string at any of them.
func quotePowerShell(text string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(text) + "'"
}
