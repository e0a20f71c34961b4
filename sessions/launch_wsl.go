package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/internal/wsl"
)

func launchWSL(ctx context.Context, req launchRequest, hook launchHook) (pty.Terminal, error) {
	p := req.profile
	if p.WSL.User == "root" && !req.allowElevated {
		return nil, rootRefused()
	}
	exe, err := findProgram("wsl.exe")
	if err != nil {
		return nil, fmt.Errorf("%w; a WSL profile needs Windows with WSL installed", err)
	}
	target := wsl.Target{
		Exe: exe, Env: Environ(), Distribution: p.WSL.Distribution, User: p.WSL.User,
		Shell: cmp.Or(p.Command, "bash"), Folder: wslFolder(p.Cwd, req.cwd), Shared: req.dir,
	}
	if strings.ContainsAny(target.Folder, "\x00\r\n\"") {
		return nil, fmt.Errorf("%w: wsl.exe cannot start in %q; start elsewhere and cd to it", ErrNoFolder, target.Folder)
	}
	conn, err := wsl.Connect(ctx, target)
	if err != nil {
		return nil, err
	}
	terminal, err := startInWSL(conn, target, req, hook)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return terminal, nil
}

func startInWSL(conn *wsl.Conn, target wsl.Target, req launchRequest, hook launchHook) (pty.Terminal, error) {
	profileArgs := req.profile.Args
	if req.profile.Command == "" && len(profileArgs) == 0 {
		// As plain wsl.exe does. But bash serves better than a shell that cannot run commands for a caller.
		if conn.UserShell != "" && (kindOf(conn.UserShell) != shellOther || conn.Shell == "") {
			conn.Shell, target.Shell = conn.UserShell, conn.UserShell
		}
		profileArgs = []string{"-l"}
	}
	kind := kindOf(target.Shell)
	switch {
	case conn.Root && !req.allowElevated:
		return nil, rootRefused()
	case conn.Folder == "":
		return nil, noFolder(target.Folder)
	case conn.Shell == "":
		return nil, fmt.Errorf(`%q was not found in the distribution; install it, or set the profile's "command"`, target.Shell)
	case conn.Shared == "" && kind != shellOther:
		return nil, fmt.Errorf("the distribution cannot see %s; turn on automount in its /etc/wsl.conf", req.dir)
	}
	env := terminalVariables(true)
	if !conn.UTF8 {
		env = append(env, "LANG=C.UTF-8")
	}
	env = slices.Concat(env, req.profile.variables(), []string{sessionVariable + "=" + req.session})
	args, extra, err := hook(shellInfo{kind: kind, args: profileArgs, dir: conn.Shared, folder: conn.Folder, wsl: true, env: env})
	if err != nil {
		return nil, err
	}
	return conn.Start(args, slices.Concat(env, extra), req.cols, req.rows)
}

func rootRefused() error {
	return fmt.Errorf(`%w: this profile's WSL user is root; give it another "user", or set "allowElevated": true`, ErrElevated)
}

// wslFolder goes from the Linux home folder through each step in turn. A step
// may be a Linux path or a Windows one.
func wslFolder(steps ...string) string {
	folder := "~"
	for _, step := range steps {
		switch {
		case step == "":
		case step == "~", strings.HasPrefix(step, "~/"), step[0] == '/', strings.HasPrefix(step, `\\`), strings.Index(step, ":") == 1:
			folder = step
		default:
			folder += "/" + step
		}
	}
	return folder
}
