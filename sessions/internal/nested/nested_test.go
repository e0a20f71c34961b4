package nested

import (
	"strings"
	"testing"
)

func TestStarts(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"bash", "/bin/zsh -l", "exec fish", "busybox sh", "A=1 env -i bash --norc", "bash --rcfile x -i", "cd /srv && sh # now", "sh -c 'ssh web1'",
			"ssh web1", "ssh -p 22 -i key -o 'A b' me@web1", "ssh -tt -J jump web1 -p22", "ssh -t web1 'cd /srv && exec bash -l'", "ssh -t a ssh b", "ssh web1\n",
			`& 'C:\Program Files\OpenSSH\ssh.exe' web1`, `C:\Windows\System32\wsl.exe -d Ubuntu --cd ~`, "wsl", "wsl ~", "wsl -u root -e bash", "sshpass -e ssh web1",
			"su", "su - postgres", "su -s /bin/sh www", "sudo -i", "sudo -iu deploy", "sudo -u deploy -s", "sudo su -", "doas sh",
			"docker exec -it -u root db bash", "docker compose run --rm app sh", "docker run --rm -it ubuntu:24.04", "kubectl exec -it pod -- /bin/ash",
			"nix-shell -p go", "nix develop .#ci", "poetry shell", "vagrant ssh", "chroot /mnt", "bwrap --ro-bind / / bash -i", "nsenter -t 1 -m",
		},
		false: {
			"", "python3", "psql shop", "man bash", "gdb bash", "vim sh", "echo ssh web1", "bash install.sh", "bash -c 'read x'", "curl x | bash", "bash <script",
			"bash &", "bash 'unclosed", "cat <<END\nbash", "ssh a; psql", "ssh", "ssh web1 psql", "ssh -t web1 'bash x.sh'", "ssh -N -L 1:a:2 web1", "ssh-keygen", "sftp web1",
			"su -c psql postgres", "su postgres --command=psql", "su -lc psql", "sudo psql", "sudo -i psql", "sudo -u postgres psql", "sudo -v", "wsl python3", "wsl --install",
			"docker exec -it db psql", "docker run -it python", "docker run -it --entrypoint python ubuntu", "docker exec -it db sh -c psql", "docker attach x",
			"nix-shell --run ghci", "nix develop -c ghci", "vagrant ssh -c psql", "chroot /mnt python3", "pwsh", "csh", strings.Repeat(" ", maxLine) + "bash",
		},
	} {
		for _, line := range lines {
			if _, got := Starts(line); got != want {
				t.Errorf("Starts(%.80q) is %v", line, got)
			}
		}
	}
	for line, want := range map[string]Route{"sudo ssh -p 1 web1": {"sudo", "", true}, "ssh me@web1": {"ssh", "me@web1", true}, "sudo -i": {"sudo", "", false}} {
		if got, _ := Starts(line); got != want {
			t.Errorf("%q has the route %+v, want %+v", line, got, want)
		}
	}
}

func TestMayBePrompt(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"$ ", "# ", "/ # ", "me@web1:~$ ", "[me@web1 ~]$ ", "bash-5.2# ", "web1% ", "me@web1 ~ [1]> ", "me@suse:/srv> ", "❯ ", "➜  app git:(main) ✗ ",
			"[nix-shell:~]$ ", "(venv) me@web1:~/passwords$ ", "app on main [!?] ❯ ",
		},
		false: {
			"", "$", "shop=# ", "shop-# ", "shop=*# ", "shop=> ", ">>> ", "> ", "sqlite> ", "(gdb) ", "irb(main):001:0> ", "Router#", `PS C:\> `, "PS /root> ", `C:\Users\me> `,
			"Continue? [y/N] ", "Overwrite? $ ", "me@web1's password: ", "Password # ", "50% ", "copied 12.5% ", "##### ",
		},
	} {
		for _, line := range lines {
			if mayBePrompt(line) != want {
				t.Errorf("mayBePrompt(%q) is %v", line, !want)
			}
		}
	}
}

// Each story gives what the terminal shows and what is then typed, in turn, and
// ends with what it shows last.
func TestTrail(t *testing.T) {
	const home = "me@a:~$ "
	for name, c := range map[string]struct {
		story []string
		depth int
	}{
		"after a host key and a password": {[]string{"Continue (yes/no)? ", "yes\r", "Password: ", "secret\r", home}, 1},
		"in another folder":               {[]string{home, "z app\r", "me@a:/app$ "}, 1},
		"after cd, with no name":          {[]string{"~ $ ", "cd /\r", "/ $ "}, 1},
		"in a virtual environment":        {[]string{"$ ", ". venv/bin/activate\r", "(venv) $ "}, 1},
		"in a REPL":                       {[]string{home, "repl\r", "app$ "}, 0},
		"back from a REPL":                {[]string{home, "repl\r", "app$ ", "quit\r", home}, 1},
		"a REPL told to start a shell":    {[]string{home, "repl\r", "app$ ", "bash\r", "other$ "}, 0},
		"a REPL typed ahead":              {[]string{"", "repl\r", "app$ "}, 0},
		"a REPL typed after a shell":      {[]string{home, "ssh b\rrepl\r", "app$ "}, 0},
		"a line from the history":         {[]string{home, "\x1b[Abash\r", "app$ "}, 0},
		"a half-typed line":               {[]string{home, "rm ", home}, 0},
		"a cancelled line":                {[]string{home, "rm ", home + "rm ", "\x03", home}, 1},
		"back from a pager":               {[]string{home, "less\r", ":", "q", home}, 1},
		"a second machine":                {[]string{home, "ssh b\r", "me@b:~$ "}, 2},
		"one that could not be reached":   {[]string{home, "ssh b\r", home}, 1},
		"back from the second":            {[]string{home, "ssh b\r", "me@b:~$ ", "exit\r", home}, 1},
	} {
		var trail Trail
		look := func(line string) Look {
			return Look{Line: line, Started: func() (Route, bool) { return Route{}, true }}
		}
		for i := 0; i+1 < len(c.story); i += 2 {
			trail.Typed(c.story[i+1], look(c.story[i]))
		}
		got := 0
		if trail.Observe(look(c.story[len(c.story)-1])) != nil {
			got = len(trail.Shells)
		}
		if got != c.depth {
			t.Errorf("%s: the depth is %d, want %d", name, got, c.depth)
		}
	}
}

func TestAQuestionInThePromptsWords(t *testing.T) {
	var trail Trail
	prompt := Look{Line: "me@a:~$ ", Editing: true, Started: func() (Route, bool) { return Route{}, true }}
	question := prompt
	question.Editing = false
	trail.Typed("./install\r", prompt)
	if trail.Observe(question) != nil {
		t.Error("it was taken for the prompt, though the shell's line editor is not active")
	}
	trail.Typed("yes\r", question)
	if trail.Observe(prompt) == nil {
		t.Error("the prompt after it was not recognised")
	}
}

func FuzzTrail(f *testing.F) {
	f.Add("me@a:~$ ", "ssh -p 1 'b' \"c\\\"\" && sudo -iu x\r", "$ ", "cd /\r")
	f.Add("$ ", "bash\r", "# ", "\x04")
	f.Fuzz(func(t *testing.T, first, typed, second, more string) {
		var trail Trail
		for range 3 {
			for _, turn := range [][2]string{{first, typed}, {second, more}, {first + second, ""}} {
				trail.Typed(turn[1], Look{Line: turn[0], Started: func() (Route, bool) { return Route{}, true }})
				trail.Returned(second)
			}
		}
		if trail.Observe(Look{Line: first, Started: func() (Route, bool) { return Route{}, false }}) != nil {
			t.Error("a prompt's shape alone counted as evidence")
		}
	})
}
