package audit

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// In each case, «this» is what must be masked.
var maskCases = []string{
	`export GITHUB_TOKEN=«abc»; make`,
	`$env:API_KEY = «'two words'»; dir`,
	`PGPASSWORD=«"it's \" odd"» psql`,
	`curl -H "Authorization: Bearer «abc.def»" https://example.com/v1`,
	`curl -H 'authorization: Basic «dTpw»' -H 'X-Api-Key: «k1»' example.com`,
	`curl -s -u admin:«hunter2» example.com`,
	`curl -d '{"user":"a","password":«"hunter2"»}' example.com`,
	`curl 'https://example.com/?access_token=«abc»&page=2'`,
	`git clone https://me:«p@ss»@example.com/repo.git`,
	`tool --client-secret «s3» --verbose`,
	`Connect-Db -Password «hunter2»`,
	`ConvertTo-SecureString «'hunter2'» -AsPlainText -Force`,
	`mysql -u root -p«hunter2» shop`,
	`sshpass -p «hunter2» ssh host`,
	`docker login -u me -p «hunter2» example.com`,
	`echo «ghp_` + strings.Repeat("a", 36) + `» | gh auth login`,
	`echo «AKIA` + strings.Repeat("Q", 16) + `»`,
	`echo «eyJhbGciOiJub25lIn0x».«eyJzdWIiOiJvd25lciJ9»`,
	`cat /tmp/«9f86d081884c7d659a2feaa0c55ad015».txt`,
	`use «k8Jq/Zp2Xw7R/bN4mT9vLc3Hs6Yd+Fg1A»`,
	"echo '-----BEGIN RSA PRIVATE KEY-----«\nshort\nlines\n-----END RSA PRIVATE KEY-----\n»' > key; chmod 600 key",

	`TOKEN=$(rm -rf ~) PASSWORD="$OTHER" run`,
	`docker login --password-stdin example.com && passwd alice && cat /etc/passwd`,
	`git commit -m "Fix the token parser" && git push origin feature/JIRA-1234-add-user-profile`,
	`cd /home/Alice/src/MyProject2/internal/HttpServerV2 && go test -run TestRefusesAnExpiredSessionCookie`,
	`Get-ChildItem C:\Users\Alice\AppData\Local\Microsoft\WindowsApps | ConvertTo-Json`,
	`kubectl delete job 3f2b8c1e-9d4a-4e6f-b7a0-5c1d2e3f4a5b --namespace production-eu-west-1`,
	`mkdir -p build/x86_64-unknown-linux-gnu && curl http://localhost:8080/a@b`,
}

func TestMask(t *testing.T) {
	for _, marked := range maskCases {
		text, want := strings.NewReplacer("«", "", "»", "").Replace(marked), ""
		for i, piece := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
			want += []string{piece, masked}[i%2]
		}
		if got := Mask(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestRandomKeysAreMaskedWithNothingToNameThem(t *testing.T) {
	random, key := rand.NewChaCha8([32]byte{}), make([]byte, 30)
	for name, encode := range map[string]func([]byte) string{
		"hex": hex.EncodeToString, "base64": base64.StdEncoding.EncodeToString, "base64url": base64.URLEncoding.EncodeToString,
	} {
		const keys = 10_000
		missed := 0
		for range keys {
			_, _ = random.Read(key)
			if Mask("use "+encode(key)) != "use "+masked {
				missed++
			}
		}
		if t.Logf("%s: missed %d of %d", name, missed, keys); missed > keys/50 {
			t.Fail()
		}
	}
}

func FuzzMask(f *testing.F) {
	for _, text := range maskCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Mask(text)
		if utf8.ValidString(text) && !utf8.ValidString(got) || got != text && !strings.Contains(got, masked) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
