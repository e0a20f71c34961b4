//go:build !windows

package autostart

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
)

const agentLabel = "holdfast.device"

// launchd cannot tell one failing exit code from another, so the agent is the
// supervisor. "Interactive" spares the shells the throttling of background jobs.
const agentFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict><key>PATH</key><string>%s</string></dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`

type launchd struct {
	file, domain string
	manage       manager
}

func newLaunchd(userDir string, m manager) launchd {
	return launchd{filepath.Join(userDir, "Library", "LaunchAgents", agentLabel+".plist"), fmt.Sprintf("gui/%d", os.Getuid()), m}
}

func (l launchd) target() string { return l.domain + "/" + agentLabel }

func (l launchd) register(e entry) error {
	escape := html.EscapeString // gives only references that XML knows too
	var arguments strings.Builder
	for _, argument := range append([]string{e.program}, e.superviseArguments()...) {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", escape(argument))
	}
	return writeEntry(l.file, fmt.Sprintf(agentFormat, agentLabel, &arguments, escape(e.path)))
}

// start loads the agent afresh, since launchd keeps the file as it first read it.
func (l launchd) start(entry) error {
	if _, running := l.state(); running {
		return nil
	}
	if err := l.stop(); err != nil {
		return err
	}
	if _, err := l.manage("launchctl", "enable", l.target()); err != nil {
		return err
	}
	_, err := l.manage("launchctl", "bootstrap", l.domain, l.file)
	return err
}

func (l launchd) unregister() error { return removeEntry(l.file) }

func (l launchd) stop() error {
	if loaded, _ := l.state(); !loaded {
		return nil
	}
	_, err := l.manage("launchctl", "bootout", l.target())
	return err
}

func (l launchd) state() (loaded, running bool) {
	out, err := l.manage("launchctl", "print", l.target())
	return err == nil, err == nil && strings.Contains(out, "state = running")
}

func (l launchd) status() (status, error) {
	_, running := l.state()
	return status{on: exists(l.file), running: running, where: l.file, log: logName + " in the home folder"}, nil
}
