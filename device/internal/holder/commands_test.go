package holder

import "testing"

func TestWhichCommandsMayStartAShell(t *testing.T) {
	for command, want := range map[string]bool{
		"bash": true, "PS1='> ' /bin/bash --norc -i": true, "docker exec -it web sh": true, "sudo -u app -i": true, "ssh deploy@web1": true,
		`C:\Windows\System32\wsl.exe -d Debian`: true, "poetry shell": true,
		"bash install.sh": false, "./setup.sh": false, "sh -c 'read name'": false, "sudo apt install jq": false, "python3": false, "ssh-keygen": false,
	} {
		if startsShell().MatchString(command) != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}
