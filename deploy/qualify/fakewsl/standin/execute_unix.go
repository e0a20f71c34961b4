//go:build unix

package standin

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// execute replaces this process with the command. A script named id makes it
// seem to run as the distribution's user. A link named .shell in the home
// folder stands for the user's shell in /etc/passwd.
func (c *Call) execute(dir string) error {
	home := filepath.Join(dir, "home", c.User)
	bin := filepath.Join(home, ".bin")
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return err
	}
	script := filepath.Join(bin, "id")
	if _, err := os.Stat(script); errors.Is(err, os.ErrNotExist) {
		if err := os.WriteFile(script, []byte("#!/bin/sh\necho "+c.uid()+"\n"), 0o700); err != nil { //nolint:gosec // It is a program.
			return err
		}
	}
	folder := c.Folder
	if folder == "~" {
		folder = home
	}
	if err := os.Chdir(folder); err != nil {
		return err
	}
	env := []string{"HOME=" + home, "USER=" + c.User, "WSL_DISTRO_NAME=" + c.Distribution, "PATH=" + bin + ":/usr/local/bin:/usr/bin:/bin"}
	shell, err := os.Readlink(filepath.Join(home, ".shell"))
	if err != nil {
		shell = "/bin/bash"
	}
	env = append(env, "SHELL="+shell)
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	return syscall.Exec(c.Command[0], c.Command, env)
}
